// Rewrites a suite so that it means the same from any directory.
#include "suite/planner.hpp"

#include <algorithm>

#include "formats/tree.hpp"
#include "runbench/plugin/detail/wire.hpp"

namespace runbench::suite {
namespace {

void make_absolute(Value& path) {
  if (path.is_scalar()) path = Value(formats::path_of(path).string()).at(path.where());
}

/// A text option may take either a file or a name, such as that of a stock config. Its default
/// always counts as a name.
bool is_path(const Option& option, const Value& value) {
  if (option.type == OptionType::path) return value.is_scalar();
  std::error_code ignored;
  return option.type == OptionType::text && value.is_string() && value != option.default_value &&
         std::filesystem::path(value.text()).has_extension() &&
         std::filesystem::is_regular_file(formats::path_of(value), ignored);
}

/// Labels each path of an axis with its text as written, so that the cases keep their parameters.
void label_paths(const Option& option, Value& axis) {
  const auto needs_label = [&](const Value& value) { return is_path(option, value); };
  if (axis.is_map() || std::ranges::none_of(formats::as_list(axis), needs_label)) return;
  Value labelled = Value(Value::Map()).at(axis.where());
  for (const Value& path : formats::as_list(axis)) labelled.set(path.text(), path);
  axis = std::move(labelled);
}

}  // namespace

Value with_absolute_paths(Value document, const Planned& planned, loader::Catalog& catalog) {
  const Description& plugin = catalog.load(planned.sweep.plan.plugin).description();
  for (const Option& option : plugin.options) {
    if (!document["matrix"][option.name].is_null()) {
      label_paths(option, document.edit("matrix").edit(option.name));
    } else if (const Value& resolved = planned.config.options[option.name];
               option.type == OptionType::path && !resolved.is_null()) {
      document.edit("options").set(option.name, resolved);
    }
  }
  for_each_path_option(document, plugin, make_absolute);

  document.set("cwd", planned.config.cwd.is_null() ? Value(".") : planned.config.cwd);
  return without_session_keys(with_absolute_keys(std::move(document)));
}

void for_each_path_option(Value& document, const Description& plugin,
                          const std::function<void(Value&)>& visit) {
  for (const Option& option : plugin.options) {
    for (const char* section : {"options", "matrix"}) {
      if (document[section][option.name].is_null()) continue;
      detail::for_each_node(document.edit(section).edit(option.name), [&](Value& node) {
        if (is_path(option, node)) visit(node);
      });
    }
  }
}

}  // namespace runbench::suite
