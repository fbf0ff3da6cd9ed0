#include "suite/config.hpp"

#include <algorithm>
#include <stdexcept>

#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "formats/yaml.hpp"
#include "runbench/suite.hpp"
#include "suite/keys.hpp"
#include "system/credential_store.hpp"

namespace runbench {
namespace suite {
namespace {

/// Start-up and compilation take several times as long as the gap between two logged steps.
constexpr double kStartupPerStall = 5;

/// Returns the names of the keys at the top level, or with a `parent`, those under that key.
std::vector<std::string> key_names(std::string_view parent = {}) {
  std::vector<std::string> names;
  for (const Key& key : keys()) {
    if (key.parent() == parent) names.emplace_back(key.leaf());
  }
  return names;
}

void check_executor(const Config& config) {
  const Policy& policy = config.policy;
  if (policy.detach && !policy.slurm) {
    throw Error(config.where(&Policy::detach), "only Slurm's jobs can go on without runbench",
                "add --executor slurm, or start runbench under nohup or tmux");
  }
  if (policy.slurm && (policy.pack || !policy.devices.is_null())) {
    throw Error(policy.pack ? config.where(&Policy::pack) : policy.devices.where(),
                "Slurm chooses the devices of each job", "ask for them with 'gpus' under 'slurm:'");
  }
}

/// If the axis has labels, an override may name some of them, and they keep their values.
Value overridden_axis(const Value& axis, const Value& values) {
  if (!axis.is_map() || values.is_map()) return values;
  Value picked = Value(Value::Map()).at(values.where());
  for (const Value& label : formats::as_list(values)) {
    const Value* value = label.is_scalar() ? axis.find(label.text()) : nullptr;
    if (value == nullptr) {
      throw Error(values.where(), "the axis has no label " + label.quoted(),
                  formats::suggest(label.text(), formats::keys_of(axis)));
    }
    picked.set(label.text(), *value);
  }
  return picked;
}

void override_option(Value& document, const std::string& name, const Value& value) {
  if (const Value* axis = document["matrix"].find(name)) {
    Value values = overridden_axis(*axis, value);
    document.edit("matrix").set(name, std::move(values));
    return;
  }
  Value& option = document.edit("options").edit(name);
  if (option.is_map() && value.is_map()) {
    for (const auto& [key, member] : value.map()) option.set(key, member);
  } else {
    option = value;
  }
}

void override_axis(Value& document, const std::string& name, const Value& values) {
  if (document["options"].find(name) != nullptr) document.edit("options").erase(name);
  Value& axis = document.edit("matrix").edit(name);
  axis = overridden_axis(axis, values);
}

}  // namespace

Config read_config(Value document) {
  Config config;
  for (const Key& key : keys()) {
    const Value& value = key.value_in(document);
    if (value.is_null()) continue;
    if (const auto children = key_names(key.name); !children.empty())
      formats::check_keys(value, children, "'" + std::string(key.name) + "'");
    key.field.read(config, value);
  }
  config.document = std::move(document);

  Policy& policy = config.policy;
  if (policy.stall && !policy.startup) policy.startup = *policy.stall * kStartupPerStall;
  check_executor(config);
  return config;
}

Value without_invalid_unused_keys(Value stored) {
  for (const Key& key : keys()) {
    if (key.needs != Needs::baseline && key.name != key_of(&Judging::history)) continue;
    try {
      read_config(Value::Map{{std::string(key.name), key.value_in(stored)}});
    } catch (const Error&) {
      stored.erase(key.name);
    }
  }
  return stored;
}

void check_suite_keys(const Value& document, const std::vector<std::string>& option_names) {
  const std::vector<std::string> known = key_names();
  for (const auto& [name, value] : document.map()) {
    if (name.starts_with("x-")) continue;  // Such a key is a place to keep YAML anchors.
    if (std::ranges::count(known, name) == 0 && std::ranges::count(option_names, name) > 0) {
      throw Error(value.where(), "a suite has no key '" + name + "'",
                  "it is an option of the plugin: put it under 'options:'");
    }
    formats::check_keys(Value::Map{{name, value}}, known, "a suite");
  }
}

void check_resumable(const Value& overrides) {
  std::vector<std::string> resumable;
  for (const Key& key : keys()) {
    if (key.is_taken_by(SuiteCommand::resume)) resumable.emplace_back(key.name);
  }
  formats::check_keys(overrides, resumable, "resume", "setting");
}

Config resumed_config(const Config& stored, const Value& overrides) {
  Suite suite(stored.document);
  suite.override_with(overrides);
  return read_config(suite.document());
}

Value without_session_keys(Value document) {
  for (const Key& key : keys()) {
    if (!key.is_stored) document.erase(key.name);
  }
  return document;
}

Value with_absolute_keys(Value document) {
  for (const Key& key : keys()) {
    const Value& value = key.value_in(document);
    if (key.field.syntax.is_path != nullptr && !value.is_null() && key.field.syntax.is_path(value))
      document.set(key.name, Value(formats::path_of(value).string()).at(value.where()));
  }
  return document;
}

std::string_view key_at(const Config& config, const void* address) {
  const auto key = std::ranges::find(
      keys(), address, [&](const Key& each) { return each.field.address_in(config); });
  if (key == keys().end()) throw std::logic_error("no suite key fills this member");
  return key->name;
}

}  // namespace suite

Suite::Suite(Value document) : document_(std::move(document)) {
  if (!document_.is_map()) {
    throw Error(document_.where(), "expected a suite, found " + document_.quoted(),
                "a suite is a map that starts with a line such as 'plugin: NAME'");
  }
}

Suite Suite::load(const std::filesystem::path& file) {
  return Suite(system::with_credentials_restored(formats::read_yaml(file)).at({file.string(), 1}));
}

void Suite::override_with(const Value& document) {
  for (const auto& [key, value] : document.map()) {
    if (key == "options") {
      for (const auto& [name, member] : value.map())
        suite::override_option(document_, name, member);
    } else if (key == "matrix") {
      for (const auto& [name, member] : value.map()) suite::override_axis(document_, name, member);
    } else if (const suite::Key* known = suite::find_key(key);
               known != nullptr && known->field.syntax.merges_by_name) {
      for (const auto& [name, member] : value.map()) document_.edit(key).set(name, member);
    } else {
      document_.set(key, value);
    }
  }
}

}  // namespace runbench
