// Finds the inherited environment variables that a sweep's jobs may read.
#pragma once

#include <string>
#include <vector>

#include "launch/code/code_record.hpp"

namespace runbench::launch {

/// Returns the variables whose names occur in the commands, or in the recorded scripts and
/// configuration files. It leaves out credentials, and variables that differ between logins or CI
/// jobs. Each value is a small number, a switch, or a checksum that is too short to reveal it.
Variables variables_read_by(const SuitePlan& plan, const RecordedCode& code,
                            const system::Environment& environment);

/// Lists those that have been set, changed or unset since the directory's record, with the earlier
/// value where the record has it.
std::vector<std::string> changed_variables(const store::ResultDirectory& directory,
                                           const system::Environment& environment);

}  // namespace runbench::launch
