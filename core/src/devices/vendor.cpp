#include "devices/vendor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/text.hpp"
#include "runbench/plugin/error.hpp"

namespace runbench::devices {

const std::vector<Vendor>& vendors() {
  static const std::vector<Vendor> all{nvidia(), ascend(), amd_smi(), rocm_smi(), intel(), ipu()};
  return all;
}

std::vector<const Vendor*> vendors_for(const std::string& accelerator) {
  std::vector<const Vendor*> found;
  for (const Vendor& vendor : vendors()) {
    if (accelerator == vendor.name || (accelerator.empty() && vendor.can_confine_jobs()) ||
        (accelerator == "nvidia" && vendor.resource == "gpu"))
      found.push_back(&vendor);
  }
  if (!found.empty()) return found;
  throw Error("the plugin runs on '" + accelerator + "' devices, which this runbench does not know",
              "upgrade runbench");
}

const Vendor& vendor_of(const std::string& accelerator) {
  return *vendors_for(accelerator).front();
}

std::vector<Device> Vendor::numbered(std::vector<Device> listed) const {
  system::Environment env = numbering;
  env.merge(system::current_environment());
  return renumber(std::move(listed), env);
}

std::vector<Filter> Vendor::filters(const system::Environment& job) const {
  return read_filters != nullptr ? read_filters(job) : filters_in(job, visibility_variables);
}

std::vector<Filter> filters_in(const system::Environment& job,
                               const std::vector<std::string>& variables) {
  std::vector<Filter> filters;
  for (const std::string& variable : variables) {
    if (!job.contains(variable)) continue;
    Ids ids = formats::split_list(job.at(variable), ",");
    ids.erase(std::ranges::find_if(ids, [](const std::string& id) { return id.starts_with('-'); }),
              ids.end());
    filters.push_back({variable, std::move(ids)});
  }
  return filters;
}

std::vector<Device> indexed(std::vector<Device> devices) {
  for (std::size_t i = 0; i < devices.size(); ++i) devices[i].id = std::to_string(i);
  return devices;
}

std::optional<std::string> load_on(const DeviceSample& sample) {
  if (!sample.is_working() && sample.memory_mib.value_or(0) <= sample.idle_memory_mib)
    return std::nullopt;
  std::vector<std::string> readings;
  if (sample.memory_mib) readings.push_back(fmt::format("{:.0f} MiB in use", *sample.memory_mib));
  if (sample.utilisation)
    readings.push_back(fmt::format("{:.0f}% utilisation", *sample.utilisation));
  return formats::join(readings, ", ");
}

}  // namespace runbench::devices
