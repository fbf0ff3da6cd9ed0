// What every vendor's tool is read into.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace runbench::devices {

struct Device {
  std::string id;
  std::string name;
  std::string memory;  ///< With its unit, as the tool prints it.
  std::string driver;
};

/// One device at one moment. What the tool cannot measure is absent.
struct DeviceSample {
  std::string device;
  double seconds = 0;  ///< Only differences mean anything.
  std::optional<double> memory_mib;
  std::optional<double> utilisation;  ///< In percent.
  std::optional<double> watts;
  std::optional<double> celsius;
  std::optional<double> clock_mhz;
  std::vector<std::string> throttling;  ///< Why the clocks are held down, idleness aside.

  bool is_working() const { return utilisation.value_or(0) >= 10; }
};

}  // namespace runbench::devices
