// Finding a job's processes once both of its supervisor's have been killed, and no tree holds them.
//
// A job is known by its log's device and inode, which follow a directory that is moved and not one
// that is copied. Its processes inherit those in a variable. One that has dropped or overwritten
// its environment is still known by its parent, or by having the log as its output.
#pragma once

namespace runbench::supervisor {

/// Sets the variable for the processes that this one starts from now on.
void mark_descendants(int log);

/// Waits until no supervisor holds the log, then ends the job's processes. False if any survives.
bool end_orphans(const char* log, double grace);

}  // namespace runbench::supervisor
