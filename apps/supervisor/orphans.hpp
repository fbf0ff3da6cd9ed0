// Finding a job's processes once both of its supervisor's have been killed, and no tree holds them.
//
// A job is known by its log's device and inode, which follow a directory that is moved and not one
// that is copied. Its processes inherit those in a variable. One that has dropped or overwritten
// its environment is still known by its parent, or by having the log's pipe as its output. A
// file beside the log names that pipe while the job runs.
#pragma once

namespace runbench::supervisor {

/// Sets the variable for the processes that this one starts from now on, and writes that file.
void mark_descendants(const char* log, int pipe);
/// Removes the file, once the job's tree has gone.
void remove_mark(const char* log);

/// Waits until no supervisor holds the log, then ends the job's processes. False if any survives.
bool end_orphans(const char* log, double grace);

}  // namespace runbench::supervisor
