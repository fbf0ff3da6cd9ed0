#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "devices/vendor.hpp"
#include "runbench/plugin/plan.hpp"

namespace runbench::devices {

/// Maps a name that is the same for every process on the machine to a device's id, for messages.
using DeviceNames = std::map<std::string, std::string>;

/// The accelerators that a sweep may use.
struct Pool {
  const Vendor* vendor = &vendors().front();
  Ids ids;
  std::string source;   ///< Where the list came from. It is empty if no pool is known.
  bool chosen = false;  ///< Given to runbench itself, so jobs do not inherit it unless told.

  std::vector<Device> listed;  ///< All that the tool lists, in the pool or not.
  Ids taken;                   ///< See `Device::is_taken`.
  /// Set if the tool answered, but no device could be read from its answer.
  std::optional<std::string> listing_problem;

  bool known() const { return !source.empty(); }

  /// Confines the plan's commands to its share of the pool, from index `first`, and returns those
  /// devices' list. A command that sets a variable itself keeps its own value.
  std::string assign(Plan& plan, std::size_t first) const;

  /// Tells whether the command sets a visibility variable itself.
  bool is_overridden_by(const Command& command) const;

  /// Returns the devices of this machine that a job of the plan may use. If it `is_packed`, its
  /// share may lie anywhere in the pool.
  DeviceNames reach_of(const Plan& plan, bool is_packed) const;

  /// Returns the tool's ids for the devices that the trainer may use, given the list that `assign`
  /// returned. It returns nothing if it cannot tell which devices those are.
  std::optional<Ids> tool_ids_of(const Command& trainer, const std::string& assigned,
                                 bool picks_devices) const;
};

/// Returns what to tell the user when `tool_ids_of` returns nothing.
std::string unmatched_devices_warning(const Vendor& vendor);

/// The pool is `chosen` (the suite's `devices`), else what the vendor's visibility variables leave,
/// else what its tool lists. Of the vendors that suit the `accelerator`, the first whose tool lists
/// a device counts, and those whose variable names a device come first.
Pool find_pool(const Value& chosen, const std::string& accelerator);

/// The machine's devices and driver, for provenance: `{driver, devices: [{id, name, memory}]}`.
Value describe_devices(const Vendor& vendor);

}  // namespace runbench::devices
