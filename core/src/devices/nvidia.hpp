#pragma once

#include <string>
#include <vector>

namespace runbench::devices {

struct Device {
  std::string id;
  std::string name;
  std::string memory;  ///< With its unit, as the tool prints it.
  std::string driver;
};

namespace nvidia {

constexpr const char* kTool = "nvidia-smi";
constexpr const char* kVisibilityVariable = "CUDA_VISIBLE_DEVICES";

/// Empty if the tool is missing or fails.
std::vector<Device> discover();

}  // namespace nvidia
}  // namespace runbench::devices
