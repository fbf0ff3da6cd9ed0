// What AMD's two tools have in common: the ROCm runtime's variables and its order of the GPUs.
#pragma once

#include <filesystem>

#include "devices/vendor.hpp"

namespace runbench::devices {

/// Completes the description of one of AMD's tools.
Vendor for_rocm(Vendor tool);

/// A GPU that a tool lists, and the kernel driver's node for it if the tool shows that.
struct AmdGpu {
  Device device;
  std::optional<double> node;
};

/// Numbers the GPUs as the runtime does, in the order of the driver's nodes. The tools sort by PCI
/// address instead. The runtime reads `topology`, where a cgroup hides the GPUs that it denies. If
/// that shows none of the GPUs, the order comes from the tool.
std::vector<Device> in_rocm_order(
    std::vector<AmdGpu> gpus,
    const std::filesystem::path& topology = "/sys/class/kfd/kfd/topology/nodes");

/// Returns a sample without the readings that do not describe the GPU's work.
DeviceSample without_placeholders(DeviceSample sample, std::optional<double> total_mib);

}  // namespace runbench::devices
