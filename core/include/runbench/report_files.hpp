// Checks to make before any work is done, so that writing a report neither fails nor loses data.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runbench/api.hpp"
#include "runbench/read.hpp"
#include "runbench/suite.hpp"

namespace runbench {

/// Returns the format that the file's extension implies, or else `terminal`.
RUNBENCH_API std::string format_of_report_file(const std::filesystem::path& file);

/// Returns which series of a log a report in this format shows.
RUNBENCH_API KeptSeries series_needed_by(const std::string& format);

/// Throws if a report file cannot be written, if two are the same file, or if one would replace an
/// input by any name or link. The inputs are `inputs`, the files that the suite names, and the
/// stored results in the directories among them and in the suite's `out`.
RUNBENCH_API void check_report_files(const std::vector<std::filesystem::path>& reports,
                                     std::vector<std::filesystem::path> inputs = {},
                                     const Suite& suite = {});

/// Makes the same checks for resuming a directory, with the suite that the directory stores.
RUNBENCH_API void check_report_files_for_resume(const std::vector<std::filesystem::path>& reports,
                                                const std::filesystem::path& directory);

}  // namespace runbench
