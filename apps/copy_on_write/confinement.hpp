// Has the kernel protect the linked data from a program that this library has no effect on, such as
// a static one.
#pragma once

namespace runbench::copy_on_write {

/// Makes the linked data read-only for this process and its descendants, with a mount namespace or
/// else with Landlock. Returns false if the system allows neither.
bool confine();

/// Returns whether runbench's own mounts make the linked data read-only for this process.
bool has_read_only_mounts();

}  // namespace runbench::copy_on_write
