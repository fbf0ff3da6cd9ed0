// Tells which files were read while the jobs ran. The system does not say who read them, and
// does not see the reads of another host.
#pragma once

#include <map>
#include <set>
#include <string>

#include "formats/files.hpp"

namespace runbench::launch {

/// Each watch ends with its first event, so a job's further reads cost nothing.
class ReadWatch {
 public:
  /// Returns false if the system allows no more watches.
  bool add(const std::string& path);

  /// Returns the files that were read before anything wrote them, since the previous call. A file
  /// that was read or written is no longer watched.
  std::set<std::string> take_reads();

 private:
  formats::Descriptor events_;
  std::multimap<int, std::string> paths_;  ///< By watch. Several paths may lead to one file.
  std::set<std::string> watched_;
};

}  // namespace runbench::launch
