// Identifies the code that jobs run on other hosts and in containers, where no local file shows it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "store/result_directory.hpp"
#include "system/environment.hpp"

namespace runbench::launch {

/// For each host, container or container engine, the checksum of each script or the id of each
/// image.
using ExternalChecksums = std::map<std::string, std::map<std::string, std::string>>;

struct ExternalCode {
  ExternalChecksums checksums;
  std::set<std::string> unreachable;  ///< The places that did not answer.

  /// Returns the scripts and images that are on both sides and differ.
  std::vector<std::string> changes_since(const ExternalChecksums& before) const;
};

/// It starts no process unless a command runs on another host or in a container.
ExternalCode find_external_code(const store::ResultDirectory& directory,
                                const system::Environment& environment);

}  // namespace runbench::launch
