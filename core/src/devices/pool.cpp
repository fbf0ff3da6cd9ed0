#include "devices/pool.hpp"

#include <algorithm>
#include <cstdlib>

#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "runbench/plugin/scanner.hpp"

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

Pool machine_pool(const Vendor& vendor) {
  if (const char* visible = std::getenv(vendor.visibility_variable.c_str()))
    return {&vendor, visible_ids(visible), vendor.visibility_variable};
  Pool pool{&vendor};
  for (const Device& device : vendor.discover()) {
    pool.ids.push_back(device.id);
    if (device.is_taken) pool.taken.push_back(device.id);
  }
  if (!pool.ids.empty()) pool.source = vendor.tool;
  return pool;
}

}  // namespace

std::string Pool::assign(Plan& plan, std::size_t first) const {
  std::vector<std::string> share = plan.devices > 0 ? std::vector<std::string>() : ids;
  for (std::size_t i = first; i < first + plan.devices; ++i)
    share.push_back(known() ? ids.at(i) : std::to_string(i));
  std::string list = formats::join(share, ",");
  if (vendor->visibility_variable.empty() || (!chosen && !(known() && plan.devices > 0)))
    return list;
  for (Command& command : plan.commands) {
    command.env.emplace(vendor->visibility_variable, list);
    for (const auto& [name, value] : vendor->numbering) {
      const bool ids_are_the_users = source == vendor->visibility_variable;
      if (!ids_are_the_users && std::getenv(name.c_str()) == nullptr)
        command.env.emplace(name, value);
    }
  }
  return list;
}

std::set<std::string> Pool::reach_of(const Plan& plan, bool is_packed) const {
  const auto trainer = std::ranges::find(plan.commands, kTrainer, &Command::name);
  const std::string& variable = vendor->visibility_variable;
  if (variable.empty() || trainer == plan.commands.end() || !trainer->host.empty()) return {};

  std::vector<std::string> reach = ids;
  if (const auto own = trainer->env.find(variable); own != trainer->env.end()) {
    const std::string text = own->second.shown();
    if (own->second == Word(text)) reach = visible_ids(text.c_str());
  } else if (plan.devices > 0 && !plan.picks_devices && !is_packed) {
    reach.resize(std::min(reach.size(), static_cast<std::size_t>(plan.devices)));
  }
  return {reach.begin(), reach.end()};
}

Pool find_pool(const Value& chosen, const std::string& accelerator) {
  std::optional<Pool> found;
  for (const Vendor* vendor :
       accelerator.empty() ? vendors() : std::vector{&vendor_of(accelerator)}) {
    if (Pool pool = machine_pool(*vendor); !found || pool.known()) found = std::move(pool);
    if (found->known()) break;
  }
  if (chosen.is_null()) return *found;
  if (found->vendor->visibility_variable.empty())
    throw Error(chosen.where(),
                "a job cannot be confined to some of the " + accelerator + " devices");
  Pool pool{found->vendor, chosen_ids(chosen), "--devices", true};
  for (const std::string& id : pool.ids) {
    if (found->source == found->vendor->tool && scan::number(id) &&
        std::ranges::count(found->ids, id) == 0) {
      throw Error(chosen.where(), "there is no device " + id,
                  found->source + " lists " + formats::join(found->ids, ","));
    }
  }
  return pool;
}

Value describe_devices(const Vendor& vendor) {
  Value description = Value::Map{{"driver", {}}, {"devices", Value::List()}};
  for (const Device& device : vendor.discover()) {
    description.set("driver", device.driver);
    description.edit("devices").edit_list().emplace_back(
        Value::Map{{"id", device.id}, {"name", device.name}, {"memory", device.memory}});
  }
  return description;
}

}  // namespace runbench::devices
