// Finds out what a case's shell script needs by reading it, without running it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace runbench::mindspeed {

struct Requirements {
  std::optional<int> npus;  ///< NPUs on each node. If the script has several counts, the largest.
  int nodes = 1;
  bool picks_devices = false;
  std::set<std::string> locks;  ///< Its fixed ports, and msrun's log directories.
};

/// Follows plain assignments, `$NAME` and `${NAME:-default}`. A computed value counts as unknown.
Requirements requirements_of(std::string_view script);

}  // namespace runbench::mindspeed
