#include "suite/matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "formats/unicode.hpp"
#include "suite/options.hpp"

namespace runbench::suite {
namespace {

/// Axes that advance together.
using Group = std::vector<const Axis*>;

Axis::Entry unlabelled(const std::string& axis, const Option* option, const Value& item) {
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
    if (!axis.places.emplace(entry.label.text(), axis.entries.size()).second) {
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
      add(unlabelled(name, option, item));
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

/// For each zipped axis, the first axis that its group names.
std::map<const Axis*, const Axis*> leaders_of(const std::vector<Axis>& axes,
                                              const Value::List& zip) {
  std::map<const Axis*, const Axis*> leaders;
  for (const Value& names : zip) {
    for (const Value& name : names.list()) {
      const Axis& leader = named_axis(axes, names.list().front());
      const Axis& axis = named_axis(axes, name);
      if (!leaders.emplace(&axis, &leader).second)
        throw Error(name.where(), "zip names " + name.quoted() + " twice");
      if (axis.entries.size() != leader.entries.size()) {
        throw Error(name.where(),
                    fmt::format("zip: '{}' has {}, but '{}' has {}", leader.name,
                                formats::counted(leader.entries.size(), "value"), axis.name,
                                axis.entries.size()),
                    "give them as many values each; to run some of the pairs, use --only");
      }
    }
  }
  return leaders;
}

std::vector<Group> groups_of(const std::vector<Axis>& axes, const Value::List& zip) {
  const auto leaders = leaders_of(axes, zip);
  std::vector<Group> groups;
  std::map<const Axis*, std::size_t> places;
  for (const Axis& axis : axes) {
    const Axis* leader = leaders.contains(&axis) ? leaders.at(&axis) : &axis;
    if (places.emplace(leader, groups.size()).second) groups.emplace_back();
    groups[places[leader]].push_back(&axis);
  }
  return groups;
}

std::size_t count_points(const std::vector<Group>& groups) {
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

std::string escaped(const std::string& text) {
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
  Value shared = options;  // It lists an axis option's values, which no case needs a copy of.
  for (const Axis& axis : axes) {
    if (axis.is_option && options.find(axis.name) != nullptr) shared.set(axis.name, {});
  }
  std::vector<Case> points(count_points(groups), Case{Value::Map(), shared});
  std::size_t stride = points.size();
  for (const Group& group : groups) {
    const std::size_t size = group.front()->entries.size();
    stride /= size;
    for (std::size_t i = 0; i < points.size(); ++i) {
      for (const Axis* axis : group) {
        const Axis::Entry& entry = axis->entries[i / stride % size];
        points[i].params.set(axis->name, entry.label);
        if (axis->is_option && !entry.value.is_null())
          points[i].options.set(axis->name, entry.value);
      }
    }
  }
  return points;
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
    const auto place = label.is_scalar() ? axis.places.find(label.text()) : axis.places.end();
    if (place != axis.places.end()) values.set(axis.name, axis.entries[place->second].value);
  }
  return values;
}

std::string case_id(const Value& params) {
  std::map<std::string, std::string> sorted;
  for (const auto& [name, value] : params.map()) {
    if (!value.is_null()) sorted[name] = escaped(value.text());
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

}  // namespace runbench::suite
