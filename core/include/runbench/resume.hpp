#pragma once

#include <filesystem>
#include <variant>

#include "runbench/ab.hpp"
#include "runbench/bisect.hpp"
#include "runbench/run.hpp"

namespace runbench {

/// The directory of a tuning is a sweep, whose cases are the values that were tried.
enum class DirectoryKind { sweep, ab, bisect };

struct Resumable {
  std::filesystem::path directory;
  DirectoryKind kind = DirectoryKind::sweep;
};

/// Returns what `resume_any` would continue. For the directory of one variant of an A/B test or a
/// bisection, that is the whole search.
RUNBENCH_API Resumable find_resumable(const std::filesystem::path& directory);

/// Continues a directory of any kind, and returns what `run`, `ab` or `bisect` would have returned.
/// Throws for an option that has no effect on that kind.
RUNBENCH_API std::variant<Results, Comparison, Bisection> resume_any(
    const std::filesystem::path& directory, const ResumeOptions& options, Registry& registry,
    Observer& observer, const std::stop_token& stop = {});

}  // namespace runbench
