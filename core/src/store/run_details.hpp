// Reads what a run's files hold beyond its result: whole curves, telemetry, and the lines of its
// log around a failure.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "devices/vendor.hpp"
#include "loader/catalog.hpp"
#include "runbench/plugin/results.hpp"
#include "system/secrets.hpp"

namespace runbench::store {

/// Which points of a long curve are read. A chart needs few of them, which saves memory.
enum class Points { all, for_a_chart };

/// Returns the curves of those metrics that have one, from the run or else from its logs. Throws if
/// the logs cannot be read, or if they now belong to another run.
std::map<std::string, Curve> read_curves(const Results& results, const RunResult& run,
                                         const std::vector<std::string>& metrics, Points points,
                                         loader::Catalog& catalog);

/// Adds the curves of these metrics to the runs that lack them, if the results come from a result
/// directory that still exists.
void add_curves(Results& results, const std::vector<std::string>& metrics,
                loader::Catalog& catalog);

/// Returns the results with every curve of every run. Throws if a log cannot be read.
Results with_all_curves(Results results, loader::Catalog& catalog);

/// Returns nothing if the run has no readable telemetry.
std::vector<devices::DeviceSample> read_device_samples(const Results& results,
                                                       const RunResult& run);

/// Returns the copy of the base that a result directory keeps, or null if that cannot be read.
std::shared_ptr<const Results> stored_base(const Results& results);

struct LogLine {
  std::int64_t number = 0;
  std::string text;
};

/// Returns the lines around the failure's line, or the end of its log if it names no line, with
/// credentials hidden. The result is empty if the log is gone.
std::vector<LogLine> read_excerpt(const Failure& failure, const system::Secrets& secrets);

/// Stores a failed run's excerpt in its directory. Only the process that ran the job knows all its
/// secrets, so a later report must not go back to the log.
void keep_excerpt(const std::filesystem::path& root, const RunResult& run,
                  const system::Secrets& secrets);

/// Returns the stored excerpt, or no lines if the run's directory has none for this failure.
std::vector<LogLine> kept_excerpt(const std::filesystem::path& run_directory,
                                  const Failure& failure);

}  // namespace runbench::store
