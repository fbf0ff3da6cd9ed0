// The types that a suite key can have. A type says how its values are written in a file and in a
// flag, and converts them.
#pragma once

#include <algorithm>

#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "formats/units.hpp"
#include "formats/yaml.hpp"
#include "suite/keys.hpp"

namespace runbench::suite {

/// Each submitted job has a thread that waits for it.
constexpr int kMaxQueuedJobs = 1000;

inline Value as_written(const Value& value) { return value; }

inline Value read_scalar(const Value& value) {
  value.text();  // This throws for a list or a map.
  return value;
}

inline Value read_map(const Value& value) {
  value.map();  // This throws for a list or a scalar.
  return value;
}

inline Value::List read_names(const Value& value) {
  Value::List names = formats::as_list(value);
  std::ranges::for_each(names, read_scalar);
  return names;
}

/// A list of names stands for a list that holds one group.
inline Value::List read_axis_groups(const Value& value) {
  const Value::List& items = value.list();
  return !items.empty() && items.front().is_scalar() ? Value::List{value} : items;
}

inline bool has_slash(const Value& value) { return value.text().find('/') != std::string::npos; }

inline std::string read_program(const Value& value) {
  return has_slash(value) ? formats::path_of(value).string() : value.text();
}

inline bool is_slurm(const Value& executor) {
  if (executor == "local" || executor == "slurm") return executor == "slurm";
  throw Error(executor.where(), "there is no executor " + executor.quoted(),
              formats::suggest(executor.text(), {"local", "slurm"}));
}

inline double read_margin(const Value& value) {
  return value == "exact" ? 0 : formats::parse_fraction(value);
}

inline GateSetting read_gate(const Value::Member& member) {
  const auto& [metric, value] = member;
  GateSetting gate{metric, value.where()};
  if (value.is_map()) {
    formats::check_keys(value, {"margin", "two_sided", "every_step"}, "a gate");
    if (!value["margin"].is_null()) gate.margin = read_margin(value["margin"]);
    if (!value["every_step"].is_null()) gate.every_step = value["every_step"].boolean();
    if (!value["two_sided"].is_null()) gate.two_sided = value["two_sided"].boolean();
  } else if (!value.if_number() && value.if_boolean() == false) {
    gate.is_off = true;
  } else {
    gate.margin = read_margin(value);
  }
  return gate;
}

inline std::vector<GateSetting> read_gates(const Value& value) {
  std::vector<GateSetting> gates;
  std::ranges::transform(value.map(), std::back_inserter(gates), read_gate);
  return gates;
}

/// Splits `NAME=A,B`. A dash in the name stands for an underscore.
inline std::pair<std::string, Value> named_values(const Value& text) {
  const auto [name, list] = formats::split_assignment(text);
  return {formats::replaced(name, "-", "_"),
          formats::typed_scalars(formats::split_list(list.text(), ","), text.where())};
}

inline void add_axis_flag(Value& matrix, const Value& text) {
  const auto [name, values] = named_values(text);
  matrix.set(name, values);
}

inline void add_rule_flag(Value& rule, const Value& text) {
  auto [name, values] = named_values(text);
  std::ranges::copy(rule[name].list(), std::back_inserter(values.edit_list()));
  rule.set(name, values);
}

inline void add_variable_flag(Value& env, const Value& text) {
  const auto [name, value] = formats::split_assignment(text);
  env.set(name, value);
}

inline void add_names_flag(Value& names, const Value& text) {
  for (std::string& name : formats::split_list(text.text(), ","))
    names.edit_list().push_back(Value(std::move(name)).at(text.where()));
}

inline void add_command_flag(Value& commands, const Value& text) {
  commands.edit_list().push_back(text);
}

inline constexpr Type<bool> kBoolean{[](const Value& value) { return value.boolean(); },
                                     {"boolean"}};
inline constexpr Type<int> kCount{[](const Value& value) { return formats::count_of(value, 0); },
                                  {"count"}};
inline constexpr Type<int> kRepeatCount{
    [](const Value& value) { return formats::count_of(value, 1, kMaxRepeat); }, {"repeat_count"}};
inline constexpr Type<int> kJobCount{
    [](const Value& value) { return std::min(formats::count_of(value, 1), kMaxQueuedJobs); },
    {"job_count"}};
inline constexpr Type<double> kDuration{formats::parse_duration, {"duration"}};
inline constexpr Type<double> kFraction{formats::parse_fraction, {"fraction"}};
inline constexpr Type<std::filesystem::path> kPath{
    formats::path_of, {.schema = "path", .is_path = [](const Value& /*value*/) { return true; }}};
/// A program is a path, or a name to search for.
inline constexpr Type<std::string> kProgram{read_program, {.schema = "path", .is_path = has_slash}};
inline constexpr Type<bool> kExecutor{is_slurm, {"executor"}};
inline constexpr Type<Value::List> kNames{read_names, {"values", add_names_flag}};
inline constexpr Type<Value::List> kName{read_names, {"values"}};
inline constexpr Type<Value::List> kAxisGroups{read_axis_groups, {"axis_groups"}};
inline constexpr Type<Value::List> kRules{formats::as_list, {"rules"}};
inline constexpr Type<Value::List> kCommands{formats::as_list, {"commands", add_command_flag}};
inline constexpr Type<std::vector<GateSetting>> kGates{read_gates,
                                                       {.schema = "gates", .merges_by_name = true}};
/// The keys under `slurm` fill the members.
inline constexpr Type<SlurmSettings> kSlurm{[](const Value& /*value*/) { return SlurmSettings(); },
                                            {.schema = "map", .merges_by_name = true}};

// These stay as they were written, until the plugin or the case is known.
inline constexpr Type<Value> kPlugin{read_scalar, {.schema = "path", .is_path = has_slash}};
inline constexpr Type<Value> kOptions{read_map, {"map"}};
inline constexpr Type<Value> kMatrix{read_map, {"matrix", add_axis_flag}};
inline constexpr Type<Value> kRule{
    read_map, {.schema = "rule", .add_flag = add_rule_flag, .merges_by_name = true}};
inline constexpr Type<Value> kVariables{
    read_map, {.schema = "variables", .add_flag = add_variable_flag, .merges_by_name = true}};
/// A placeholder at the start, such as `{run_dir}`, may stand for an absolute path.
inline constexpr Type<Value> kDirectory{
    read_scalar,
    {.schema = "path", .is_path = [](const Value& cwd) { return !cwd.text().starts_with('{'); }}};
inline constexpr Type<Value> kWords{as_written, {"words"}};
inline constexpr Type<Value> kScalar{read_scalar, {"scalar"}};
inline constexpr Type<Value> kDevices{as_written, {"values"}};

}  // namespace runbench::suite
