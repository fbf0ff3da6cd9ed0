#pragma once

#include <map>
#include <string>
#include <vector>

#include "devices/vendor.hpp"
#include "runbench/plugin/value.hpp"

namespace runbench::devices {

/// The accelerators that a sweep may use.
struct Pool {
  const Vendor* vendor = &nvidia();
  std::vector<std::string> ids;
  std::string source;   ///< Where the list came from; empty if no pool is known.
  bool chosen = false;  ///< Given to runbench itself, so jobs do not inherit it unless told.

  bool known() const { return !source.empty(); }

  /// The variables that confine a job to these devices.
  std::map<std::string, std::string> confinement(const std::string& list) const;
};

/// The pool is `chosen` (the suite's `devices`), else the vendor's visibility variable, else what
/// the vendor's tool lists. With no `accelerator` named, the first vendor that has any counts.
Pool find_pool(const Value& chosen, const std::string& accelerator);

/// The machine's devices and driver, for provenance: `{driver, devices: [{id, name, memory}]}`.
Value describe_devices(const Vendor& vendor);

}  // namespace runbench::devices
