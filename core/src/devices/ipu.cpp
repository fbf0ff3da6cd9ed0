// IPUs, through `gc-monitor --json`. Only keys that the vendor's own scripts read are
// used.
#include "devices/vendor.hpp"
#include "formats/json.hpp"
#include "system/process.hpp"

namespace runbench::devices {
namespace {

constexpr const char* kMonitor = "gc-monitor";

/// The tool is known to crash or hang where no partition is active.
std::optional<std::string> list_ipus() {
  return system::capture({kMonitor, "--json"}, system::current_environment(),
                         std::chrono::seconds(10));
}

std::vector<Device> read_ipus(std::string_view output) {
  std::vector<Device> found;
  try {
    const Value document = formats::parse_json(output, kMonitor);
    for (const Value& card : document["cards"].list()) {
      for (const Value& ipu : card["ipus"].list()) {
        found.push_back(
            {.id = std::to_string(found.size()), .name = "IPU", .is_taken = !ipu["PID"].is_null()});
      }
    }
  } catch (const Error&) {
    return {};
  }
  return found;
}

}  // namespace

Vendor ipu() {
  return {.name = "ipu",
          .tool = kMonitor,
          .resource = "ipu",
          .list = list_ipus,
          .read_devices = read_ipus};
}

}  // namespace runbench::devices
