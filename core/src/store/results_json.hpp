// The files that hold the results of runs. A curve may have millions of points, and a `Value` takes
// over a hundred bytes, so the points are written and read one at a time.
#pragma once

#include <filesystem>

#include "formats/files.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::store {

void write_run_file(const std::filesystem::path& file, const RunResult& run,
                    formats::Durability durability);
RunResult read_run_file(const std::filesystem::path& file);

/// Writes the results of a sweep. Their directory is given as ".", so that it may be moved.
void write_results_file(const std::filesystem::path& file, const Results& results);

}  // namespace runbench::store
