#pragma once

#include <set>
#include <string>
#include <vector>

#include "devices/vendor.hpp"
#include "runbench/plugin/plan.hpp"

namespace runbench::devices {

/// The accelerators that a sweep may use.
struct Pool {
  const Vendor* vendor = &nvidia();
  std::vector<std::string> ids;
  std::string source;   ///< Where the list came from; empty if no pool is known.
  bool chosen = false;  ///< Given to runbench itself, so jobs do not inherit it unless told.

  std::vector<std::string> taken;  ///< See `Device::is_taken`.

  bool known() const { return !source.empty(); }

  /// Confines the plan's commands to its share of the pool, from index `first`, and returns those
  /// devices' list. A command that sets a variable itself keeps its own value.
  std::string assign(Plan& plan, std::size_t first) const;

  /// The devices of this machine that a job of the plan may use. If it `is_packed`, its share may
  /// lie anywhere in the pool.
  std::set<std::string> reach_of(const Plan& plan, bool is_packed) const;
};

/// The pool is `chosen` (the suite's `devices`), else the vendor's visibility variable, else what
/// the vendor's tool lists. With no `accelerator` named, the first vendor that has any counts.
Pool find_pool(const Value& chosen, const std::string& accelerator);

/// The machine's devices and driver, for provenance: `{driver, devices: [{id, name, memory}]}`.
Value describe_devices(const Vendor& vendor);

}  // namespace runbench::devices
