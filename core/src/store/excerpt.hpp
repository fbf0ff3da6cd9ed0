// The lines of a log around a failure, with credentials hidden.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "runbench/plugin/results.hpp"
#include "system/secrets.hpp"

namespace runbench::store {

struct LogLine {
  std::int64_t number = 0;
  std::string text;
};

/// Returns the lines around the failure's line, or the end of its log if it names no line. The
/// result is empty if the log is gone.
std::vector<LogLine> read_excerpt(const Failure& failure, const system::Secrets& secrets);

/// Stores a failed run's excerpt in its directory. Only the process that ran the job knows all its
/// secrets, so a later report must not go back to the log.
void keep_excerpt(const std::filesystem::path& root, const RunResult& run,
                  const system::Secrets& secrets);

/// Returns the stored excerpt, or no lines if the run's directory has none for this failure.
std::vector<LogLine> kept_excerpt(const std::filesystem::path& run_directory,
                                  const Failure& failure);

}  // namespace runbench::store
