#include "suite/matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "formats/json.hpp"
#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "formats/unicode.hpp"
#include "suite/options.hpp"
#include "system/credential_store.hpp"

namespace runbench::suite {
namespace {

/// Axes that advance together.
using Group = std::vector<const Axis*>;

Axis::Entry unlabelled_entry(const std::string& axis, const Option* option, const Value& item) {
  if (!item.is_scalar()) {
    throw Error(
        item.where(),
        fmt::format("axis '{}': expected a single value, found {}", axis, item.quoted()),
        fmt::format("give each value a label, as in {}: {{small: [...], large: [...]}}", axis));
  }
  if (option == nullptr) return {item, item};
  Value value = typed(*option, item);
  return {value.is_scalar() && option->type != OptionType::path ? value : item, value};
}

Axis make_axis(const std::string& name, const Option* option, const Value& values) {
  if (!formats::is_identifier(name)) {
    throw Error(values.where(), "'" + name + "' cannot name an axis",
                "use letters, digits and '_'");
  }
  Axis axis{name, values.where(), option != nullptr};
  const auto add = [&](Axis::Entry entry) {
    if (!axis.indices.emplace(entry.label.text(), axis.entries.size()).second) {
      throw Error(entry.label.where(),
                  fmt::format("axis '{}' lists {} twice", name, entry.label.quoted()),
                  "to run a case again, use 'repeat'");
    }
    axis.entries.push_back(std::move(entry));
  };
  if (values.is_map()) {
    for (const auto& [label, value] : values.map()) {
      add({label, option != nullptr && !value.is_null() ? typed(*option, value) : value});
    }
  } else {
    const bool splits = option != nullptr && option->axis;
    for (const Value& item : splits ? axis_values(*option, values) : formats::as_list(values)) {
      add(unlabelled_entry(name, option, item));
    }
  }
  if (axis.entries.empty()) throw Error(values.where(), "axis '" + name + "' has no values");
  return axis;
}

const Axis& named_axis(const std::vector<Axis>& axes, const Value& name) {
  const auto found = std::ranges::find(axes, name.text(), &Axis::name);
  if (found != axes.end()) return *found;
  std::vector<std::string> known;
  for (const Axis& axis : axes) known.push_back(axis.name);
  throw Error(name.where(), "zip: the matrix has no axis " + name.quoted(),
              formats::suggest(name.text(), known));
}

/// Maps each zipped axis to the first axis that its group names.
std::map<const Axis*, const Axis*> first_axes_of(const std::vector<Axis>& axes,
                                                 const Value::List& zip) {
  std::map<const Axis*, const Axis*> first_axes;
  for (const Value& names : zip) {
    for (const Value& name : names.list()) {
      const Axis& first = named_axis(axes, names.list().front());
      const Axis& axis = named_axis(axes, name);
      if (!first_axes.emplace(&axis, &first).second)
        throw Error(name.where(), "zip names " + name.quoted() + " twice");
      if (axis.entries.size() != first.entries.size()) {
        throw Error(name.where(),
                    fmt::format("zip: '{}' has {}, but '{}' has {}", first.name,
                                formats::counted(first.entries.size(), "value"), axis.name,
                                axis.entries.size()),
                    "give them the same number of values; to run some of the pairs, use --only");
      }
    }
  }
  return first_axes;
}

std::vector<Group> groups_of(const std::vector<Axis>& axes, const Value::List& zip) {
  const auto first_axes = first_axes_of(axes, zip);
  std::vector<Group> groups;
  std::map<const Axis*, std::size_t> indices;
  for (const Axis& axis : axes) {
    const Axis* first = first_axes.contains(&axis) ? first_axes.at(&axis) : &axis;
    if (indices.emplace(first, groups.size()).second) groups.emplace_back();
    groups[indices[first]].push_back(&axis);
  }
  return groups;
}

std::size_t count_cases(const std::vector<Group>& groups) {
  std::size_t count = 1;
  for (const Group& group : groups) {
    count *= group.front()->entries.size();
    if (count > kMaxCases) {
      throw Error(group.front()->where, fmt::format("the matrix has more than {} cases", kMaxCases),
                  "use fewer values, or 'zip' the axes that belong together");
    }
  }
  return count;
}

std::string percent_encoded(const std::string& text) {
  const bool is_utf8 = formats::valid_utf8(text) == text;
  std::string out;
  for (const unsigned char c : text) {
    const bool plain = c >= 0x80 ? is_utf8 : c >= 0x20 && c != 0x7f && c != '%' && c != ',';
    out += plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return out;
}

}  // namespace

std::vector<Axis> axes_of(const Description& plugin, const Value& matrix, const Value& options) {
  std::vector<Axis> axes;
  for (const Option& option : plugin.options) {
    const Value* values = options.find(option.name);
    if (option.axis && values != nullptr) axes.push_back(make_axis(option.name, &option, *values));
  }
  for (const auto& [name, values] : matrix.map())
    axes.push_back(make_axis(name, find_option(plugin, name), values));
  return axes;
}

std::vector<Case> combinations(const std::vector<Axis>& axes, const Value::List& zip,
                               const Value& options) {
  const std::vector<Group> groups = groups_of(axes, zip);
  // An axis option lists all its values, and no case needs a copy of that list.
  Value shared = options;
  for (const Axis& axis : axes) {
    if (axis.is_option && options.find(axis.name) != nullptr) shared.set(axis.name, {});
  }
  std::vector<Case> cases(count_cases(groups), Case{Value::Map(), shared});
  std::size_t stride = cases.size();
  for (const Group& group : groups) {
    const std::size_t size = group.front()->entries.size();
    stride /= size;
    for (std::size_t i = 0; i < cases.size(); ++i) {
      for (const Axis* axis : group) {
        const Axis::Entry& entry = axis->entries[i / stride % size];
        cases[i].params.set(axis->name, entry.label);
        if (axis->is_option && !entry.value.is_null())
          cases[i].options.set(axis->name, entry.value);
      }
    }
  }
  return cases;
}

Value values_of(const Case& point, const std::vector<Axis>& axes) {
  Value values = Value::Map();
  for (const auto& [name, value] : point.options.map()) {
    if (value.is_scalar()) values.set(name, value);
  }
  for (const auto& [name, label] : point.params.map()) {
    if (values.find(name) == nullptr) values.set(name, label);
  }
  for (const Axis& axis : axes) {
    const Value& label = point.params[axis.name];
    const auto index = label.is_scalar() ? axis.indices.find(label.text()) : axis.indices.end();
    if (index != axis.indices.end()) values.set(axis.name, axis.entries[index->second].value);
  }
  return values;
}

std::string case_id(const Value& params) {
  std::map<std::string, std::string> sorted;
  for (const auto& [name, value] : params.map()) {
    if (!value.is_null()) sorted[name] = percent_encoded(value.text());
  }
  std::vector<std::string> pairs;
  for (const auto& [name, value] : sorted) pairs.push_back(fmt::format("{}={}", name, value));
  return pairs.empty() ? "default" : formats::join(pairs, ",");
}

void fill_missing_ids(Results& results) {
  for (CaseResult& result : results.cases) {
    if (result.id.empty()) result.id = case_id(result.params);
  }
}

void PublicLabels::add(const Value& params, const Value& settings) {
  if (!params.is_map()) return;
  const Value labels = system::credentials_in_use().with(settings).redacted_tree(params);
  for (const auto& [name, label] : labels.map()) {
    if (label == params[name]) continue;
    const std::string original = formats::to_json(params[name]);
    redacted_[{name, original}] = label;
    originals_[{name, formats::to_json(label)}].insert(original);
  }
}

Value PublicLabels::of(Value params) const {
  if (redacted_.empty() || !params.is_map()) return params;
  for (auto& [name, value] : params.edit_map()) {
    const std::string original = formats::to_json(value);
    if (!redacted_.contains({name, original})) continue;
    value = redacted_.at({name, original});
    const std::set<std::string>& alike = originals_.at({name, formats::to_json(value)});
    const auto number = std::distance(alike.begin(), alike.find(original)) + 1;
    if (number > 1 && value.is_scalar()) value = fmt::format("{} #{}", value.text(), number);
  }
  return params;
}

}  // namespace runbench::suite
