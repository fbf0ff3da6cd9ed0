// Keeps a run off the devices that another sweep, or a process of an earlier job, is using.
#pragma once

#include <optional>
#include <stop_token>

#include "devices/pool.hpp"
#include "formats/files.hpp"
#include "runbench/observer.hpp"
#include "runbench/plugin/error.hpp"

namespace runbench::devices {

/// Locks the devices in a file that all users of the machine share. It waits until no other sweep
/// holds any of them, and tells the observer if it has to wait. It holds no lock while it waits, so
/// sweeps cannot deadlock. The devices stay reserved until every copy of the returned descriptor is
/// closed. It returns nothing after a stop request.
///
/// A runbench inside a job may use the devices that are reserved for that job.
std::optional<formats::Descriptor> reserve(const DeviceNames& devices, Observer& observer,
                                           const std::stop_token& stop);

/// Returns the value of `system::kDevicesVariable` for a job with these devices.
std::string list_of(const DeviceNames& devices);

/// Returns a POSIX script that lists the living survivors of a machine. See system/survivors.hpp.
std::string survivors_script();

/// Reads that script's output, and describes a survivor that may hold one of the devices. A run
/// whose devices are not known may use any.
std::optional<Error> find_survivor(const std::string& output, const DeviceNames& devices = {});

/// Throws if this machine has such a survivor.
void check_has_no_survivor(const DeviceNames& devices);

}  // namespace runbench::devices
