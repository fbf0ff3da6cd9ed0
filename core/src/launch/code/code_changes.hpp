// Compares the code that the jobs would run now with the code of a result directory's runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launch/code/code_record.hpp"

namespace runbench::launch {

constexpr const char* kChangedCodeHint = "restore it and resume, or run the suite again";

/// When the code is compared with its record.
enum class CheckPoint {
  later_call,    ///< A call such as `resume` wants to keep the earlier runs.
  after_set_up,  ///< A set-up may have replaced what the runs use.
  before_run,    ///< Data does not count, because the jobs of other sweeps may write it.
  on_node,       ///< Nor does a Slurm node's system software, which may be unlike the login node's.
};

/// Returns the files, programs and Python packages that differ from the record, apart from what the
/// jobs themselves wrote. Without a record, it compares the provenance and the times of files.
std::vector<std::string> code_changes(const store::ResultDirectory& directory,
                                      const system::Environment& environment,
                                      CheckPoint when = CheckPoint::before_run);

/// Does the same for code that has been found already.
std::vector<std::string> changes_since(const std::optional<CodeRecord>& record,
                                       const store::ResultDirectory& directory,
                                       const system::Environment& environment, const CodeFiles& now,
                                       const ExternalSites& external, CheckPoint when);

/// Returns the files for which `RecordedFile::may_be_edited` holds.
std::vector<std::string> possible_edits(const store::ResultDirectory& directory);

/// Returns the packages that differ, for each interpreter that both sides have.
std::vector<std::string> package_changes(const Pythons& before, const Pythons& now);

/// Compares the hosts and containers of a run that has passed with the record, and records what the
/// run has shown about them. Throws if one that is in the record no longer answers.
std::vector<std::string> external_changes_during_run(const store::ResultDirectory& directory,
                                                     const system::Environment& environment,
                                                     CodeRecord& record, const Plan& plan,
                                                     const store::RunDirectory& run);

/// Returns a text such as "train.py, model.py, data.py and 3 more".
std::string list_changes(const std::vector<std::string>& changes);

}  // namespace runbench::launch
