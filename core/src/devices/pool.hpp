#pragma once

#include <map>
#include <string>
#include <vector>

#include "runbench/plugin/value.hpp"

namespace runbench::devices {

/// The accelerators that a sweep may use.
struct Pool {
  std::vector<std::string> ids;
  std::string source;  ///< Where the list came from; empty if no pool is known.
  std::string visibility_variable;
  /// Variables that make a job number the devices as the vendor's tool does.
  std::map<std::string, std::string> numbering;
  bool chosen = false;  ///< Given to runbench itself, so jobs do not inherit it unless told.

  bool known() const { return !source.empty(); }
};

/// The pool is `chosen` (the suite's `devices`), else the vendor's visibility variable, else what
/// the vendor's tool lists.
Pool find_pool(const Value& chosen);

/// The machine's devices and driver, for provenance: `{driver, devices: [{id, name, memory}]}`.
Value describe_devices();

}  // namespace runbench::devices
