#include "devices/pool.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "formats/text.hpp"
#include "formats/tree.hpp"

namespace runbench::devices {
namespace {

bool is_index(const std::string& id) {
  return id.find_first_not_of("0123456789") == std::string::npos;
}

bool includes(const Ids& ids, const std::string& id) { return std::ranges::count(ids, id) > 0; }

Ids chosen_ids(const Value& chosen) {
  Ids ids;
  for (const Value& item : formats::as_list(chosen)) {
    for (std::string& id : formats::split_list(item.text(), ", ")) {
      if (!is_index(id) && !id.starts_with("GPU-") && !id.starts_with("MIG-")) {
        throw Error(chosen.where(), "'" + id + "' is not a device",
                    "list indices or UUIDs, as in 0,1,2,3");
      }
      if (includes(ids, id)) throw Error(chosen.where(), "device " + id + " is listed twice");
      ids.push_back(std::move(id));
    }
  }
  return ids;
}

/// Returns the devices that pass all the filters, numbered as in the first. Each filter indexes the
/// result of the previous one, and ends at an invalid index. A filter that repeats the previous
/// list is skipped, because Slurm puts the same list in every variable.
Ids visible_ids(const std::vector<Filter>& filters) {
  Ids visible = filters.front().ids;
  for (std::size_t i = 1; i < filters.size(); ++i) {
    if (filters[i].ids == filters[i - 1].ids) continue;
    const Ids outer = std::exchange(visible, {});
    for (const std::string& id : filters[i].ids) {
      const std::size_t index = std::strtoul(id.c_str(), nullptr, 10);
      if (is_index(id) && index >= outer.size()) break;
      visible.push_back(is_index(id) ? outer[index] : id);
    }
  }
  return visible;
}

/// Returns the vendor's devices that are visible in runbench's own environment.
Pool pool_of(const Vendor& vendor, const system::Environment& env) {
  const std::string listing = vendor.list().value_or("");
  Pool pool{.vendor = &vendor, .listed = vendor.read_devices(listing)};
  if (pool.listed.empty() && listing.find_first_not_of(" \r\n") != std::string::npos)
    pool.listing_problem = vendor.tool + " answered, but runbench can read no device in its output";
  if (const std::vector<Filter> filters = vendor.filters(env); !filters.empty()) {
    pool.ids = visible_ids(filters);
    pool.source = filters.front().variable;
    return pool;
  }
  for (const Device& device : vendor.numbered(pool.listed)) {
    pool.ids.push_back(device.id);
    if (device.is_taken) pool.taken.push_back(device.id);
  }
  if (!pool.ids.empty()) pool.source = vendor.tool;
  return pool;
}

/// Asks each vendor's tool in turn. A variable alone does not identify the vendor, because Slurm
/// sets the variables of all GPU vendors by default.
Pool machine_pool(const std::string& accelerator) {
  const system::Environment env = system::current_environment();
  std::vector<const Vendor*> candidates = vendors_for(accelerator);
  std::stable_partition(candidates.begin(), candidates.end(), [&](const Vendor* vendor) {
    const std::vector<Filter> filters = vendor->filters(env);
    return !filters.empty() && !filters.front().ids.empty();
  });
  Pool best{&vendor_of(accelerator)};
  const auto evidence = [](const Pool& pool) {
    return std::pair(pool.known(), pool.listing_problem.has_value());
  };
  for (const Vendor* vendor : candidates) {
    Pool pool = pool_of(*vendor, env);
    if (!pool.listed.empty()) return pool;
    if (evidence(pool) > evidence(best)) best = std::move(pool);
  }
  return best;
}

bool is_confined(const Pool& pool, const Plan& plan) {
  const bool has_devices = pool.known() || pool.listing_problem;
  return pool.vendor->can_confine_jobs() && (pool.chosen || (has_devices && plan.devices > 0));
}

/// Returns the plan's devices from index `first` of the pool, or the card pool if the plan names
/// no number. If no pool is known, devices are taken to be numbered from 0.
Ids share_of(const Pool& pool, const Plan& plan, std::size_t first) {
  Ids share = plan.devices > 0 ? Ids() : pool.ids;
  for (std::size_t i = first; i < first + plan.devices; ++i)
    share.push_back(pool.known() ? pool.ids.at(i) : std::to_string(i));
  return share;
}

/// Makes the job number its devices as the tool does. This is skipped if the pool came from the
/// user's own variable, because it would change what the user's indices mean.
void set_numbering(const Pool& pool, Command& command) {
  if (includes(pool.vendor->visibility_variables, pool.source)) return;
  for (const auto& [name, value] : pool.vendor->numbering) {
    if (std::getenv(name.c_str()) == nullptr) command.env.emplace(name, value);
  }
}

/// Sets one visibility variable, which is the user's own if the pool came from there. It unsets the
/// other filters, because they would select again among the job's devices.
void set_visibility(const Pool& pool, Command& command, const std::string& list) {
  const std::vector<std::string>& variables = pool.vendor->visibility_variables;
  const std::string& variable = includes(variables, pool.source) ? pool.source : variables.front();
  command.env.emplace(variable, list);
  for (const Filter& filter : pool.vendor->filters(system::current_environment())) {
    if (filter.variable != variable) command.unset.push_back(filter.variable);
  }
}

/// Returns the command's environment, as far as it is known before the launch.
system::Environment known_environment(const Command& command) {
  system::Environment env = system::current_environment();
  for (const std::string& name : command.unset) env.erase(name);
  for (const auto& [name, value] : command.env) {
    if (const std::string text = value.shown(); value == Word(text)) env[name] = text;
  }
  return env;
}

/// Returns the devices that the command's own variables name, if it sets any. A value that is only
/// known at launch may name any device of the pool.
std::optional<Ids> ids_named_by(const Pool& pool, const Command& command) {
  if (!pool.is_overridden_by(command)) return std::nullopt;
  for (const auto& [name, value] : command.env) {
    if (includes(pool.vendor->visibility_variables, name) && value != Word(value.shown()))
      return pool.ids;
  }
  const std::vector<Filter> filters = pool.vendor->filters(known_environment(command));
  return filters.empty() ? pool.ids : visible_ids(filters);
}

/// Returns the devices that the ids mean in the command's environment, or nothing if their order is
/// unknown. An index that no device has is dropped. Any other id that the tool does not list, such
/// as a MIG UUID, is passed on unchanged.
std::optional<std::vector<Device>> resolve_ids(const Pool& pool, const Ids& ids,
                                               const Command& command) {
  std::vector<Device> devices = pool.vendor->numbered(pool.listed);
  const bool order_matters =
      std::ranges::any_of(ids, is_index) &&
      !std::ranges::all_of(devices, [&](const Device& device) { return includes(ids, device.id); });
  if (order_matters) {
    devices = pool.vendor->renumber(pool.listed, known_environment(command));
    if (devices.empty()) return std::nullopt;
  }
  std::vector<Device> resolved;
  for (const std::string& id : ids) {
    // A UUID may be abbreviated, and Level Zero's "2.1" is a tile of card 2.
    const std::string card = id.substr(0, id.find('.'));
    const auto device = std::ranges::find_if(devices, [&](const Device& candidate) {
      return is_index(card) ? candidate.id == card : candidate.uuid.starts_with(id);
    });
    if (device != devices.end()) {
      resolved.push_back(*device);
      resolved.back().id = id;
      if (device->tiles > 1) resolved.back().tool_id += id.substr(card.size());
    } else if (devices.empty() || !is_index(card)) {
      resolved.push_back({.id = id, .tool_id = id});
    }
  }
  return resolved;
}

/// An index cannot serve as the name, because a device also has a UUID, and because under Slurm one
/// index means different devices in different jobs.
std::string machine_wide_name(const Vendor& vendor, const Device& device) {
  if (!device.address.empty()) return device.address;
  return device.uuid.empty() ? fmt::format("{} device {}", vendor.name, device.id) : device.uuid;
}

}  // namespace

std::string Pool::assign(Plan& plan, std::size_t first) const {
  Ids share = share_of(*this, plan, first);
  if (vendor->needs_ascending_ids)
    std::ranges::sort(share, {}, [](const std::string& id) { return std::pair(id.size(), id); });
  std::string list = formats::join(share, ",");
  const bool is_reordered = plan.devices == 0 && share != ids;
  if (!is_confined(*this, plan) && !is_reordered) return list;
  for (Command& command : plan.commands) {
    if (!is_overridden_by(command)) set_visibility(*this, command, list);
    set_numbering(*this, command);
  }
  return list;
}

/// If no pool is known, as before Slurm has chosen a node, the variables of all GPU vendors count.
bool Pool::is_overridden_by(const Command& command) const {
  return std::ranges::any_of(vendors(), [&](const Vendor& other) {
    return (&other == vendor || (!known() && other.resource == vendor->resource)) &&
           std::ranges::any_of(other.visibility_variables,
                               [&](const std::string& name) { return command.env.contains(name); });
  });
}

DeviceNames Pool::reach_of(const Plan& plan, bool is_packed) const {
  const auto found = std::ranges::find(plan.commands, kTrainer, &Command::name);
  if (!vendor->can_confine_jobs() || found == plan.commands.end() || !found->host.empty())
    return {};
  Command trainer = *found;
  if (is_confined(*this, plan)) set_numbering(*this, trainer);

  Ids share = listing_problem && !known() ? share_of(*this, plan, 0) : ids;
  if (plan.devices > 0 && !plan.picks_devices && !is_packed)
    share.resize(std::min(share.size(), static_cast<std::size_t>(plan.devices)));
  const Ids usable = ids_named_by(*this, trainer).value_or(share);
  DeviceNames names;
  for (const Device& device : resolve_ids(*this, usable, trainer).value_or(listed))
    names.emplace(machine_wide_name(*vendor, device), device.id);
  return names;
}

std::optional<Ids> Pool::tool_ids_of(const Command& trainer, const std::string& assigned,
                                     bool picks_devices) const {
  const Ids share = formats::split_list(assigned, ",");
  Ids usable = ids_named_by(*this, trainer).value_or(share);
  if (picks_devices && usable == share) usable = ids;  // Its script may choose any of the pool.
  const std::optional<std::vector<Device>> devices = resolve_ids(*this, usable, trainer);
  if (!devices || (devices->empty() && !usable.empty())) return std::nullopt;
  Ids tool_ids;
  for (const Device& device : *devices) {
    if (device.tool_id.empty()) return std::nullopt;
    tool_ids.push_back(device.tool_id);
  }
  return tool_ids;
}

std::string unmatched_devices_warning(const Vendor& vendor) {
  std::string text = "runbench cannot tell which of the devices in " + vendor.tool +
                     " the job uses, so there is no telemetry";
  for (const auto& [name, value] : vendor.numbering)
    text += fmt::format("; set {}={}, and give the indices that the tool shows", name, value);
  return text;
}

Pool find_pool(const Value& chosen, const std::string& accelerator) {
  Pool pool = machine_pool(accelerator);
  if (chosen.is_null()) return pool;
  if (!pool.vendor->can_confine_jobs())
    throw Error(chosen.where(),
                "a job cannot be confined to some of the " + accelerator + " devices");
  Ids present;
  for (const Device& device : pool.vendor->numbered(pool.listed)) present.push_back(device.id);
  pool.ids = chosen_ids(chosen);
  pool.source = "--devices";
  pool.chosen = true;
  for (const std::string& id : pool.ids) {
    if (!present.empty() && is_index(id) && !includes(present, id)) {
      throw Error(chosen.where(), "there is no device " + id,
                  pool.vendor->tool + " lists " + formats::join(present, ","));
    }
  }
  return pool;
}

Value describe_devices(const Vendor& vendor) {
  Value description = Value::Map{{"driver", {}}, {"devices", Value::List()}};
  for (const Device& device : vendor.numbered(vendor.read_devices(vendor.list().value_or("")))) {
    description.set("driver", device.driver);
    description.edit("devices").edit_list().emplace_back(
        Value::Map{{"id", device.id}, {"name", device.name}, {"memory", device.memory}});
  }
  return description;
}

}  // namespace runbench::devices
