// Records what a sweep's jobs depend on besides their commit and their machine. A later sweep needs
// this to run the commit again as it ran then, and to see what else has changed since.
#pragma once

#include "store/result_directory.hpp"
#include "system/environment.hpp"

namespace runbench::launch {

/// Returns the directory's suite without credentials, and without the keys that change no job.
/// Returns null if the directory has no suite of its own.
Value describe_suite(const store::ResultDirectory& directory);

/// Returns the provenance with its `inputs`, which have these keys:
///  - `checkout`: the root of the git checkout that the jobs run in.
///  - `suite`: see `describe_suite`.
///  - `files`: a checksum of each file that the jobs may use and that git does not track.
///  - `variables`: the variables that the suite or the jobs' scripts refer to.
///  - `limits`: the cores, the CPU time and the memory that runbench may use, and the CPU governor.
/// It adds nothing outside git, where no earlier code can be run again.
Value with_inputs(Value provenance, const store::ResultDirectory& directory,
                  const system::Environment& environment);

}  // namespace runbench::launch
