// Keeps the runs of one result directory to one version of the code.
#pragma once

#include <string>
#include <vector>

#include "store/result_directory.hpp"
#include "system/environment.hpp"

namespace runbench::launch {

constexpr const char* kChangedCodeHint = "restore it and resume, or run the suite again";

/// Adds the code that the jobs would run now to the directory's record. It does nothing if that
/// code differs from the code of the runs so far.
void record_code(const store::ResultDirectory& directory, const system::Environment& environment);

/// When the code is compared with its record.
enum class CheckPoint {
  before_run,
  after_set_up,  ///< The small files that the earlier set-up wrote count too.
  on_node,       ///< A Slurm node's system software may differ from the login node's.
};

/// Returns the files, programs and Python packages that differ from the record, apart from what the
/// jobs themselves wrote. Without a record, it compares the provenance and the times of files.
std::vector<std::string> code_changes(const store::ResultDirectory& directory,
                                      const system::Environment& environment,
                                      CheckPoint when = CheckPoint::before_run);

/// Returns a text such as "train.py, model.py, data.py and 3 more".
std::string list_changes(const std::vector<std::string>& changes);

}  // namespace runbench::launch
