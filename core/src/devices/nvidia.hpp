#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "devices/device.hpp"

namespace runbench::devices::nvidia {

constexpr const char* kTool = "nvidia-smi";
constexpr const char* kVisibilityVariable = "CUDA_VISIBLE_DEVICES";

/// Empty if the tool is missing or fails.
std::vector<Device> discover();

/// Commands that print one sample of each of the devices, best first. Drivers differ in the
/// fields that they know, and refuse a whole query for one.
std::vector<std::vector<std::string>> sample_commands(const std::string& ids);

/// The argument that makes such a command repeat until it is ended.
constexpr const char* kRepeat = "--loop-ms=500";

/// The samples in those commands' output. Headers, messages and a line cut short are passed over.
std::vector<DeviceSample> read_samples(std::string_view csv);

}  // namespace runbench::devices::nvidia
