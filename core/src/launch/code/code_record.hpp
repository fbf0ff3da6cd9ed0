// Keeps the runs of one result directory to one version of the code.
#pragma once

#include <string>
#include <vector>

#include "launch/session.hpp"

namespace runbench::launch {

/// Adds the code that the jobs would run now to the directory's record. It does nothing if that
/// code differs from the code of the runs so far.
void record_code(const store::ResultDirectory& directory, const system::Environment& environment);

enum class Occasion {
  resuming,
  after_set_up,  ///< Whatever small files the earlier set-up wrote count too.
  on_node,       ///< A Slurm node's system software may differ from the login node's.
};

/// The files, programs and Python packages that differ from the record, less what the jobs
/// themselves wrote. For a directory with no record, it goes by the provenance and by files' times.
std::vector<std::string> code_changes(const store::ResultDirectory& directory,
                                      const system::Environment& environment,
                                      Occasion occasion = Occasion::resuming);

/// If the code has changed, makes the runs so far count as not done, and says so. Unless it has
/// just been done, the set-up is to be done again too.
void outdate_other_code(const Session& session, Occasion occasion = Occasion::resuming);

/// As in "train.py, model.py and 3 more".
std::string list_changes(const std::vector<std::string>& changes);

}  // namespace runbench::launch
