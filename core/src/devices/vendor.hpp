// What runbench needs of a maker of accelerators. Each has a file of its own.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace runbench::devices {

struct Device {
  std::string id;
  std::string name;
  std::string memory;  ///< With its unit, as the tool prints it.
  std::string driver;
  bool is_taken = false;  ///< By some process; told only where the devices cannot be sampled.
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

/// "900 MiB in use, 3% utilisation", unless the sample is that of an idle device.
std::optional<std::string> load_on(const DeviceSample& sample, double idle_memory_mib);

using Argv = std::vector<std::string>;
using Uuids = std::map<std::string, std::string>;  ///< By the index of the device.

struct Vendor {
  std::string name;  ///< As `Description::accelerator` has it.
  std::string tool;
  std::string resource;             ///< Slurm's name for such a device.
  std::string visibility_variable;  ///< Empty if a job cannot be confined to some devices.
  /// Variables that make a job number the devices as the tool does.
  std::map<std::string, std::string> numbering;
  double idle_memory_mib = 0;  ///< The most that a device uses with no job on it.

  /// What the tool prints of its devices. Nothing if it is missing or fails.
  std::optional<std::string> (*list)() = nullptr;
  std::vector<Device> (*read_devices)(std::string_view listing) = nullptr;
  /// Null if the devices have none.
  Uuids (*uuids)() = nullptr;
  /// Commands that print one sample of each of the devices, best first.
  std::vector<Argv> (*queries)(const std::string& ids) = nullptr;
  /// Such a command, repeating until it is ended.
  Argv (*loop)(Argv query) = nullptr;
  /// The samples in their output. Headings, messages and a line cut short are passed over.
  std::vector<DeviceSample> (*read_samples)(std::string_view output) = nullptr;

  std::vector<Device> discover() const { return read_devices(list().value_or("")); }
  bool can_be_sampled() const { return queries != nullptr; }
};

const Vendor& nvidia();
const Vendor& ascend();
const Vendor& ipu();

/// Those that are looked for when a plugin names none.
std::vector<const Vendor*> vendors();
/// The one that a plugin names, or NVIDIA. Throws for an unknown name.
const Vendor& vendor_of(const std::string& accelerator);

/// The number that a cell of a tool's table starts with. "[N/A]", "NA" and "-" are none.
std::optional<double> reading_in(std::string_view cell);

}  // namespace runbench::devices
