// What AMD's two tools have in common: the ROCm runtime's variables and its order of the GPUs.
#pragma once

#include <filesystem>

#include "devices/vendor.hpp"

namespace runbench::devices {

/// Completes the description of one of AMD's tools.
Vendor for_rocm(Vendor tool);

/// A GPU that a tool lists.
struct AmdGpu {
  Device device;
  std::optional<double> node;  ///< The kernel driver's node for it, if the tool shows that.
  std::string partition_mode;  ///< Such as "CPX". A whole GPU has "SPX", or no mode.
};

/// Numbers the GPUs as the runtime does, in the order of the driver's nodes. The tools sort by PCI
/// address instead. The runtime reads `topology`, where a cgroup hides the GPUs that it denies. If
/// that shows none of the GPUs, the order comes from the tool.
///
/// A partition, or a die of an MI250, gets a `tool_id` such as "3 (part of a card)". The mark is
/// stored with the samples, because the readings themselves do not show that power is shared.
std::vector<Device> in_rocm_order(
    std::vector<AmdGpu> gpus,
    const std::filesystem::path& topology = "/sys/class/kfd/kfd/topology/nodes");

/// Returns the tool's index in a `tool_id`.
std::string amd_index(const std::string& tool_id);

/// Returns the sample without the readings that do not describe this GPU's own work.
DeviceSample with_own_readings(DeviceSample sample, std::optional<double> total_mib,
                               const Ids& wanted);

}  // namespace runbench::devices
