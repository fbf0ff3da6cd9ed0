#include "devices/rocm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "runbench/plugin/scanner.hpp"

namespace runbench::devices {
namespace {

constexpr const char* kHipVariable = "HIP_VISIBLE_DEVICES";
constexpr const char* kPartOfCard = " (part of a card)";

const std::vector<std::string>& rocm_variables() {
  static const std::vector<std::string> names{"ROCR_VISIBLE_DEVICES", kHipVariable,
                                              "CUDA_VISIBLE_DEVICES"};
  return names;
}

/// HIP chooses among the devices that ROCr's variable leaves. CUDA's variable is an alias of HIP's,
/// and has no effect of its own if both are set.
std::vector<Filter> read_rocm_filters(const system::Environment& job) {
  std::vector<Filter> filters = filters_in(job, rocm_variables());
  if (const auto hip = std::ranges::find(filters, kHipVariable, &Filter::variable);
      hip != filters.end())
    filters.back().ids = hip->ids;
  return filters;
}

/// Returns the PCI addresses of the GPU nodes that this process may read, in the nodes' order.
std::vector<std::string> gpu_nodes_in(const std::filesystem::path& topology) {
  std::vector<std::string> addresses;
  std::error_code ignored;
  for (int node = 0; std::filesystem::exists(topology / std::to_string(node), ignored); ++node) {
    std::ifstream file(topology / std::to_string(node) / "properties");
    std::map<std::string, std::uint64_t> properties;
    for (std::string name; file >> name;) file >> properties[name];
    if (properties["simd_count"] == 0) continue;  // The node is a CPU, or it is hidden.
    const std::uint64_t location = properties["location_id"];
    addresses.push_back(fmt::format("{:04x}:{:02x}:{:02x}.{:x}", properties["domain"],
                                    (location >> 8U) & 0xffU, (location >> 3U) & 0x1fU,
                                    location & 0x7U));
  }
  return addresses;
}

/// The partitions of one GPU have the same PCI address, apart from its function number.
bool is_part_of_card(const AmdGpu& gpu, const std::vector<AmdGpu>& all) {
  const auto slot = [](const AmdGpu& other) {
    return other.device.address.substr(0, other.device.address.find('.'));
  };
  return (gpu.partition_mode.ends_with("PX") && gpu.partition_mode != "SPX") ||
         (!slot(gpu).empty() && std::ranges::count(all, slot(gpu), slot) > 1) ||
         scan::contains(gpu.device.name, "MI250") || scan::contains(gpu.device.name, "(MCM)");
}

}  // namespace

Vendor for_rocm(Vendor tool) {
  tool.name = "amd";
  tool.visibility_variables = rocm_variables();
  tool.read_filters = read_rocm_filters;
  tool.loop = polling_loop;
  return tool;
}

std::vector<Device> in_rocm_order(std::vector<AmdGpu> gpus, const std::filesystem::path& topology) {
  if (std::ranges::all_of(gpus, [](const AmdGpu& gpu) { return gpu.node.has_value(); }))
    std::ranges::stable_sort(gpus, {}, &AmdGpu::node);
  std::vector<Device> unmatched;
  for (const AmdGpu& gpu : gpus) {
    unmatched.push_back(gpu.device);
    if (is_part_of_card(gpu, gpus)) unmatched.back().tool_id += kPartOfCard;
  }

  std::vector<Device> by_node;
  for (const std::string& address : gpu_nodes_in(topology)) {
    const auto gpu = std::ranges::find(unmatched, address, &Device::address);
    if (gpu == unmatched.end()) {
      by_node.push_back({.name = "AMD GPU", .address = address});
    } else {
      by_node.push_back(std::move(*gpu));
      unmatched.erase(gpu);
    }
  }
  return indexed(unmatched.size() == gpus.size() ? unmatched : by_node);
}

std::string amd_index(const std::string& tool_id) { return tool_id.substr(0, tool_id.find(' ')); }

/// A part of a card shows either the power of the whole card or 0 W. An integrated GPU has at most
/// 2 GiB of its own, and keeps a job's tensors in system memory.
DeviceSample with_own_readings(DeviceSample sample, std::optional<double> total_mib,
                               const Ids& wanted) {
  constexpr double kMostReservedMib = 2048;
  const bool is_part = std::ranges::count(wanted, sample.device + kPartOfCard) > 0;
  if (is_part) sample.device += kPartOfCard;
  if (is_part || sample.watts == 0) sample.watts.reset();
  if (total_mib && *total_mib <= kMostReservedMib) sample.memory_mib.reset();
  return sample;
}

}  // namespace runbench::devices
