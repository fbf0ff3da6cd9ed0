#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "devices/vendor.hpp"
#include "runbench/plugin/plan.hpp"

namespace runbench::devices {

/// Maps a device's machine-wide name, such as its PCI address, to the id that messages show.
using DeviceNames = std::map<std::string, std::string>;

/// The accelerators that a sweep may use.
struct Pool {
  const Vendor* vendor = &vendors().front();
  Ids ids;
  std::string source;   ///< Where the list came from. It is empty if no pool is known.
  bool chosen = false;  ///< The user listed the devices, so every job must be confined to them.

  std::vector<Device> listed;  ///< All devices that the tool lists, in the pool or not.
  Ids taken;                   ///< See `Device::is_taken`.
  /// This is set if the tool answered, but no device could be read from its answer.
  std::optional<std::string> listing_problem;

  bool known() const { return !source.empty(); }

  /// Confines the plan's commands to as many devices as the plan needs, from index `first` of the
  /// pool. Returns those devices, as in "0,1". A command that sets a visibility variable itself
  /// keeps its own value.
  std::string assign(Plan& plan, std::size_t first) const;

  /// Returns whether the command sets a visibility variable itself.
  bool is_overridden_by(const Command& command) const;

  /// Returns the devices of this machine that a job of the plan may use, and that must therefore be
  /// reserved. If `is_packed`, the job may get any devices of the pool.
  DeviceNames reach_of(const Plan& plan, bool is_packed) const;

  /// Returns the tool's ids for the devices that the trainer may use, given the list that `assign`
  /// returned. It returns nothing if it cannot tell which devices those are.
  std::optional<Ids> tool_ids_of(const Command& trainer, const std::string& assigned,
                                 bool picks_devices) const;
};

/// Returns the warning to show when `tool_ids_of` returns nothing.
std::string unmatched_devices_warning(const Vendor& vendor);

/// Finds the devices that a sweep may use. They are `chosen` (the suite's `devices`) if that is
/// given, or else those in the vendor's visibility variables, or else those that its tool lists.
/// The vendor is the first that suits the `accelerator` and whose tool lists a device. Vendors
/// whose variable names a device are tried first.
Pool find_pool(const Value& chosen, const std::string& accelerator);

/// Returns `{driver, devices: [{id, name, memory}]}` for this machine, as provenance.
Value describe_devices(const Vendor& vendor);

}  // namespace runbench::devices
