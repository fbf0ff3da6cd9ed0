#include "devices/pool.hpp"

#include <algorithm>
#include <cstdlib>

#include "devices/nvidia.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"

namespace runbench::devices {
namespace {

std::vector<std::string> chosen_ids(const Value& chosen) {
  std::vector<std::string> ids;
  for (const Value& item : formats::as_list(chosen)) {
    for (std::string& id : formats::split_list(item.text(), ", ")) {
      const bool is_index = id.find_first_not_of("0123456789") == std::string::npos;
      if (!is_index && !id.starts_with("GPU-") && !id.starts_with("MIG-")) {
        throw Error(chosen.where(), "'" + id + "' is not a device",
                    "list indices or UUIDs, as in 0,1,2,3");
      }
      if (std::ranges::find(ids, id) != ids.end()) {
        throw Error(chosen.where(), "device " + id + " is listed twice");
      }
      ids.push_back(std::move(id));
    }
  }
  return ids;
}

/// As the driver reads the variable: a negative index hides itself and all that follow.
std::vector<std::string> visible_ids(const char* value) {
  std::vector<std::string> ids = formats::split_list(value, ",");
  ids.erase(std::ranges::find_if(ids, [](const std::string& id) { return id.starts_with('-'); }),
            ids.end());
  return ids;
}

}  // namespace

Pool find_pool(const Value& chosen) {
  Pool pool{.visibility_variable = nvidia::kVisibilityVariable, .chosen = !chosen.is_null()};
  if (const char* visible = std::getenv(nvidia::kVisibilityVariable);
      visible != nullptr && !pool.chosen) {
    return {visible_ids(visible), pool.visibility_variable, pool.visibility_variable};
  }
  // CUDA puts the fastest device first unless it is told otherwise.
  if (std::getenv("CUDA_DEVICE_ORDER") == nullptr)
    pool.numbering = {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}};
  if (pool.chosen) {
    pool.ids = chosen_ids(chosen);
    pool.source = "--devices";
    return pool;
  }
  for (const Device& device : nvidia::discover()) {
    pool.ids.push_back(device.id);
    pool.source = nvidia::kTool;
  }
  return pool;
}

Value describe_devices() {
  Value description = Value::Map{{"driver", {}}, {"devices", Value::List()}};
  for (const Device& device : nvidia::discover()) {
    description.set("driver", device.driver);
    description.edit("devices").edit_list().emplace_back(
        Value::Map{{"id", device.id}, {"name", device.name}, {"memory", device.memory}});
  }
  return description;
}

}  // namespace runbench::devices
