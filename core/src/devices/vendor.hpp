// What runbench needs to know about a maker of accelerators and its management tool. To add one,
// write a file that returns its `Vendor`, and name that function here and in `vendors()`.
#pragma once

#include <chrono>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runbench/plugin/value.hpp"
#include "system/environment.hpp"

namespace runbench::devices {

using Argv = std::vector<std::string>;
using Ids = std::vector<std::string>;

struct Device {
  std::string id;       ///< Its index in the visibility variable.
  std::string tool_id;  ///< What the tool calls it. Empty if the tool does not list it.
  std::string name;
  std::string memory;  ///< The size, with its unit.
  std::string driver;
  std::string uuid;     ///< Empty unless the visibility variable accepts it.
  std::string address;  ///< The PCI address in lower case, if the tool gives it.
  int tiles = 1;
  bool is_taken = false;  ///< Some process uses it. Only tools that cannot sample say so.
};

/// The readings of one device at one moment. A reading that the tool lacks is absent.
struct DeviceSample {
  std::string device;  ///< The device's `tool_id`.
  double seconds = 0;  ///< The time, from an arbitrary origin.
  std::optional<double> memory_mib;
  std::optional<double> utilisation;  ///< In percent.
  std::optional<double> watts;
  std::optional<double> celsius;
  std::optional<double> clock_mhz;
  std::vector<std::string> throttling;  ///< Why the clock is reduced, other than idleness.
  double idle_memory_mib = 1024;        ///< The most that this model uses with no job on it.
  bool shares_power_meter = false;      ///< Only the sum of `watts` over its card is meaningful.

  bool is_working() const { return utilisation.value_or(0) >= 10; }
};

/// Returns "900 MiB in use, 3% utilisation", or nothing if the sample is that of an idle device.
std::optional<std::string> load_on(const DeviceSample& sample);

/// An environment variable that hides all devices but `ids`.
struct Filter {
  std::string variable;
  Ids ids;
};

struct Vendor {
  std::string name;  ///< The value of `Description::accelerator` that selects it.
  std::string tool;
  std::string resource = "gpu";  ///< Slurm's name for such a device.

  /// The variables that confine a job to some devices, the preferred one first. There are none if
  /// a job cannot be confined.
  std::vector<std::string> visibility_variables;
  bool needs_ascending_ids = false;
  /// Variables that make a job number the devices as the tool does.
  system::Environment numbering;
  /// Returns the filters in a job's environment, in the order in which the runtime applies them.
  /// If this is null, each visibility variable that is set is a filter.
  std::vector<Filter> (*read_filters)(const system::Environment& job) = nullptr;

  /// Returns what the tool prints about its devices, or nothing if it is missing or fails.
  std::optional<std::string> (*list)() = nullptr;
  std::vector<Device> (*read_devices)(std::string_view listing) = nullptr;
  /// Returns the listed devices as a job with that environment numbers them, or none if that cannot
  /// be told.
  std::vector<Device> (*renumber)(std::vector<Device> listed, const system::Environment& job) =
      [](std::vector<Device> listed, const system::Environment&) { return listed; };

  /// Returns commands that print one sample of each of the devices, the best command first. This is
  /// null if the tool cannot sample.
  std::vector<Argv> (*queries)(const Ids& tool_ids) = nullptr;
  /// Converts such a command to one that repeats until it is ended.
  Argv (*loop)(Argv query) = nullptr;
  /// Returns the samples in their output. It skips headings, messages and a record cut short.
  std::vector<DeviceSample> (*read_samples)(std::string_view output) = [](std::string_view) {
    return std::vector<DeviceSample>();
  };
  std::chrono::seconds query_limit{10};  ///< How long one sample may take.

  bool can_be_sampled() const { return queries != nullptr; }
  bool can_confine_jobs() const { return !visibility_variables.empty(); }

  /// Returns the listed devices as runbench numbers them.
  std::vector<Device> numbered(std::vector<Device> listed) const;
  std::vector<Filter> filters(const system::Environment& job) const;
};

Vendor nvidia();
Vendor ascend();
Vendor amd_smi();
Vendor rocm_smi();
Vendor intel();
Vendor ipu();

/// Returns all vendors, in the order in which their devices are looked for.
const std::vector<Vendor>& vendors();

/// Returns the vendors whose devices a plugin for that `accelerator` can use. A plugin that names
/// NVIDIA can use any GPU, since PyTorch runs the same training code on all of them. Throws for an
/// unknown name.
std::vector<const Vendor*> vendors_for(const std::string& accelerator);

/// Returns the first of those vendors, which is assumed until the machine is known.
const Vendor& vendor_of(const std::string& accelerator);

/// Returns a filter for each of the variables that is set. As in the drivers, a negative index
/// hides itself and all that follow.
std::vector<Filter> filters_in(const system::Environment& job,
                               const std::vector<std::string>& variables);

/// Returns the devices with their positions as ids.
std::vector<Device> indexed(std::vector<Device> devices);

// The vendors share the helpers below. None of the readers throws, whatever a tool has printed.

constexpr double kBytesPerMib = 1024.0 * 1024;

/// Returns the number that a cell of a table starts with. "[N/A]", "NA" and "-" have none.
std::optional<double> reading_in(std::string_view cell);

/// Returns "512 MiB", or "N/A" if there is no reading.
std::string shown_mib(std::optional<double> mib);

/// Returns the JSON documents that start at the beginning of a line, and skips other lines.
std::vector<Value> json_documents_in(std::string_view output);

/// Returns the value under these nested keys, or null. A tool may print "N/A" for a whole section.
const Value& value_at(const Value& document, std::initializer_list<std::string_view> keys);
/// Returns the scalar under these nested keys, or an empty string.
std::string text_at(const Value& document, std::initializer_list<std::string_view> keys);

/// Returns a command that prints a line with the time and the wanted devices, and then runs the
/// query. It is for tools that print no full time, or that cannot always select devices.
Argv stamped(const Ids& tool_ids, const Argv& query);

/// Returns a command that runs the query again a second after each time that it succeeds.
Argv polling_loop(Argv query);

/// Reads the output of `stamped` commands. `read` gets what the tool printed after each stamp, and
/// returns samples whose times count from that stamp. Only the wanted devices are kept.
std::vector<DeviceSample> read_stamped(std::string_view output,
                                       std::vector<DeviceSample> (*read)(std::string_view text,
                                                                         const Ids& wanted));

}  // namespace runbench::devices
