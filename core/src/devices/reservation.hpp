// Keeps two sweeps on one machine from using the same device at once.
#pragma once

#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "devices/vendor.hpp"
#include "formats/files.hpp"
#include "runbench/observer.hpp"

namespace runbench::devices {

/// Takes locks on devices, in a file that all users of the machine share.
class Reservations {
 public:
  Reservations(const Vendor& vendor, Observer& observer) : vendor_(vendor), observer_(observer) {}

  /// Waits until no other sweep holds any of the devices, and says so if it has to wait. It holds
  /// none while it waits, so sweeps cannot deadlock. The devices stay reserved until every copy of
  /// the returned descriptor is closed. Returns nothing if it was stopped.
  ///
  /// A runbench inside a job may use the devices that are reserved for that job.
  std::optional<formats::Descriptor> reserve(const std::set<std::string>& ids,
                                             const std::stop_token& stop);

 private:
  std::string name_of(const std::string& id);

  const Vendor& vendor_;
  Observer& observer_;
  std::optional<Uuids> uuids_;
};

}  // namespace runbench::devices
