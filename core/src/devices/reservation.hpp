// Keeps two sweeps on one machine from using the same device at once.
#pragma once

#include <optional>
#include <stop_token>

#include "devices/pool.hpp"
#include "formats/files.hpp"
#include "runbench/observer.hpp"

namespace runbench::devices {

/// Locks the devices in a file that all users of the machine share. It waits until no other sweep
/// holds any of them, and tells the observer if it has to wait. It holds no lock while it waits, so
/// sweeps cannot deadlock. The devices stay reserved until every copy of the returned descriptor is
/// closed. It returns nothing after a stop request.
///
/// A runbench inside a job may use the devices that are reserved for that job.
std::optional<formats::Descriptor> reserve(const DeviceNames& devices, Observer& observer,
                                           const std::stop_token& stop);

}  // namespace runbench::devices
