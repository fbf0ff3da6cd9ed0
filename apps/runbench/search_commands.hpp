// What `resume` needs of `ab` and `bisect`.
#pragma once

#include <optional>
#include <string>

#include "arguments.hpp"
#include "runbench/run.hpp"

namespace runbench::cli {

Flags effort_flags();

/// Goes on with the `ab` or `bisect` that the directory holds, and returns the exit code. Nothing
/// for any other directory.
std::optional<int> resume_search(const std::string& directory, const ResumeOptions& options,
                                 const Arguments& arguments);

}  // namespace runbench::cli
