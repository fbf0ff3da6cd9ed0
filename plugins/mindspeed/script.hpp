// What a case's shell script will need, found by reading it. It is never run for this.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace runbench::mindspeed {

struct Needs {
  std::optional<int> npus;  ///< On each node. Of several counts, the largest.
  int nodes = 1;
  bool picks_devices = false;
  std::set<std::string> locks;  ///< Its fixed ports, and msrun's log directories.
};

/// Follows plain assignments, `$NAME` and `${NAME:-default}`. What the script computes is unknown.
Needs needs_of(std::string_view script);

}  // namespace runbench::mindspeed
