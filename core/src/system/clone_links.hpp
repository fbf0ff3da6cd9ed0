// What runbench and its copy-on-write library agree on about the links in a revision's clone.
#pragma once

namespace runbench::system {

/// The target of a link to the user's data is its absolute path after this prefix. The prefix
/// changes nothing for the kernel, and tells such a link from those of the user and the jobs.
constexpr const char* kSharedLinkPrefix = "/././.";

/// A link gets this modification time, in seconds since 1970, when a job opens or lists it.
constexpr long kTimeOfUsedLink = 1;

/// Each clone has its own copy of the library, which finds the list below in the same directory.
constexpr const char* kCopyOnWriteLibrary = "librunbench-copy-on-write.so";

/// For each linked directory, this file has its canonical path and then its path in the clone. Each
/// path ends with a NUL byte. The library appends to the file, and the last match counts.
constexpr const char* kLinkedDirectoriesFile = "linked-directories";

}  // namespace runbench::system
