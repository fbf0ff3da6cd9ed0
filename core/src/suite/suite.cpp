#include "runbench/suite.hpp"

#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "formats/yaml.hpp"
#include "suite/keys.hpp"
#include "system/credential_store.hpp"

namespace runbench {
namespace {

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
      for (const auto& [name, member] : value.map()) override_option(document_, name, member);
    } else if (key == "matrix") {
      for (const auto& [name, member] : value.map()) override_axis(document_, name, member);
    } else if (const suite::Key* known = suite::find_key(key);
               known != nullptr && known->field.syntax.merges_by_name) {
      for (const auto& [name, member] : value.map()) document_.edit(key).set(name, member);
    } else {
      document_.set(key, value);
    }
  }
}

}  // namespace runbench
