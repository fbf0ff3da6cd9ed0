// Turns what a vendor's reader found into text that a test can compare.
#pragma once

#include <fmt/format.h>

#include "devices/vendor.hpp"
#include "formats/files.hpp"
#include "support/workspace.hpp"

namespace runbench::test {

/// Reads a tool's output as if it was sampled at 12.5 s. A missing reading is shown as "-".
inline Words samples_in(const devices::Vendor& vendor, const std::string& ids,
                        const std::string& output) {
  const auto shown = [](std::optional<double> value) {
    return value ? fmt::format("{:g}", *value) : "-";
  };
  Words found;
  for (const devices::DeviceSample& sample :
       vendor.read_samples("sample 12.5 " + ids + '\n' + output)) {
    found.push_back(fmt::format("{} at {}: {} MiB {}% {} W {} C {} MHz{}", sample.device,
                                shown(sample.seconds), shown(sample.memory_mib),
                                shown(sample.utilisation), shown(sample.watts),
                                shown(sample.celsius), shown(sample.clock_mhz),
                                sample.throttling.empty() ? "" : " throttled"));
  }
  return found;
}

/// Returns "ID is TOOL_ID: NAME, MEMORY, DRIVER" for each device, as a job numbers them.
inline Words devices_in(const devices::Vendor& vendor, const std::string& listing,
                        const system::Environment& job = {}) {
  Words found;
  for (const devices::Device& device : vendor.renumber(vendor.read_devices(listing), job)) {
    found.push_back(fmt::format("{} is {}: {}, {}, {}", device.id, device.tool_id, device.name,
                                device.memory, device.driver));
  }
  return found;
}

inline bool has_captures() { return fs::exists(corpus_path("devices")); }

inline std::string capture_of(const std::string& name) {
  return formats::read_text(corpus_path("devices") / name);
}

}  // namespace runbench::test
