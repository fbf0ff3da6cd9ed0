#include "devices/vendor.hpp"

#include <fmt/format.h>

#include <cmath>

#include "runbench/plugin/error.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::devices {

std::optional<std::string> load_on(const DeviceSample& sample, double idle_memory_mib) {
  const double memory = sample.memory_mib.value_or(0);
  if (!sample.is_working() && memory <= idle_memory_mib) return std::nullopt;
  return fmt::format("{:.0f} MiB in use, {:.0f}% utilisation", memory,
                     sample.utilisation.value_or(0));
}

std::vector<const Vendor*> vendors() { return {&nvidia(), &ascend()}; }

const Vendor& vendor_of(const std::string& accelerator) {
  for (const Vendor* vendor : {&nvidia(), &ascend(), &ipu()}) {
    if (accelerator.empty() || accelerator == vendor->name) return *vendor;
  }
  throw Error("the plugin runs on '" + accelerator + "' devices, which this runbench does not know",
              "upgrade runbench");
}

std::optional<double> reading_in(std::string_view cell) {
  const std::optional<Number> number = scan::take_number(cell);
  return number && std::isfinite(number->value) ? std::optional(number->value) : std::nullopt;
}

}  // namespace runbench::devices
