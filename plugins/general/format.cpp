#include "format.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <span>

#include "runbench/plugin/parsing/units.hpp"

namespace runbench::general {
namespace {

void check_keys(const Value& map, const std::vector<std::string_view>& known,
                std::string_view owner) {
  for (const auto& [key, value] : map.map()) {
    if (std::ranges::count(known, key) > 0) continue;
    throw Error(value.where(), fmt::format("{} has no key '{}'", owner, key),
                fmt::format("the keys are {}", fmt::join(known, ", ")));
  }
}

std::span<const Value> items_of(const Value& one_or_list) {
  return one_or_list.is_scalar() ? std::span(&one_or_list, 1) : one_or_list.list();
}

Regex compile(const Value& pattern) {
  if (pattern.is_null()) return nullptr;
  RE2::Options options(RE2::Latin1);  // Logs are bytes, and need not be valid UTF-8.
  options.set_log_errors(false);
  auto regex = std::make_shared<const RE2>(pattern.text(), options);
  if (regex->ok()) return regex;
  throw Error(pattern.where(),
              fmt::format("the pattern {} is not valid: {}", pattern.quoted(), regex->error()),
              "patterns use RE2 syntax, which has no look-around and no back-references");
}

void check_unit(Quantity quantity, const Value& unit) {
  const auto require = [&](bool holds, const char* examples) {
    if (!holds) throw Error(unit.where(), "unknown unit " + unit.quoted(), examples);
  };
  if (quantity == Quantity::step_time) {
    require(scan::convert({1}, unit.text(), "ms").has_value(), "use s, ms, us, min or it/s");
  } else if (quantity == Quantity::peak_memory) {
    require(scan::is_memory_unit(unit.text()), "use bytes, KiB, MiB or GiB");
  } else {
    require(quantity == Quantity::throughput && scan::contains(unit.text(), "/s"),
            "a throughput has a unit such as tokens/s, and a loss or a counter has none");
  }
}

FieldRule rule_of(Quantity quantity, const Value& value, std::string_view key) {
  FieldRule rule;
  for (const Value& name : items_of(value.is_map() ? value["field"] : value))
    rule.names.push_back(name.text());
  if (!value.is_map()) return rule;
  check_keys(value, {"field", "unit", "running_mean"}, fmt::format("'{}'", key));
  if (const Value& unit = value["unit"]; !unit.is_null()) {
    check_unit(quantity, unit);
    rule.unit = unit.text();
  }
  rule.is_running_mean = !value["running_mean"].is_null() && value["running_mean"].boolean();
  return rule;
}

bool names_a_field(const FieldRule& rule) {
  return !rule.names.empty() && rule.names.front() != "none";
}

/// The enumeration's values 1 and 2 stand for the two words.
template <class Enum>
Enum one_of(const Value& value, std::string_view key, const char* first, const char* second) {
  if (value.text() != first && value.text() != second) {
    throw Error(value.where(), fmt::format("'{}' cannot be {}", key, value.quoted()),
                fmt::format("use {} or {}", first, second));
  }
  return static_cast<Enum>(value.text() == first ? 1 : 2);
}

std::vector<std::string_view> keys_of_field_flag() {
  std::vector<std::string_view> keys(kDescribedNames.begin(), kDescribedNames.end());
  keys.insert(keys.end(), {"decimal", "last_pass"});
  return keys;
}

}  // namespace

Format::Format(const Value& description) {
  std::vector<std::string_view> keys = keys_of_field_flag();
  keys.insert(keys.end(), {"pattern", "ignore", "done"});
  check_keys(description, keys, "a format description");
  for (std::size_t i = 0; i < kDescribedNames.size(); ++i) {
    const auto quantity = static_cast<Quantity>(i);
    rules[quantity] = rule_of(quantity, description[kDescribedNames[i]], kDescribedNames[i]);
  }
  for (const Value& pattern : items_of(description["pattern"])) {
    patterns.push_back(compile(pattern));
    if (patterns.back() && !patterns.back()->NamedCapturingGroups().empty()) continue;
    throw Error(pattern.where(), fmt::format("the pattern {} has no named group", pattern.quoted()),
                "name each number, as in '(?P<step>\\d+) (?P<loss>\\S+)'");
  }
  ignore = compile(description["ignore"]);
  done = compile(description["done"]);
  for (const auto& [key, value] : description.map()) choose_setting(key, value);
}

/// Returns whether the key is that of a setting, and not of a quantity.
bool Format::choose_setting(std::string_view key, const Value& value) {
  if (key == "decimal") decimal = one_of<DecimalMark>(value, key, "point", "comma");
  if (key == "last_pass") last_pass = one_of<Work>(value, key, "training", "evaluation");
  return key == "decimal" || key == "last_pass";
}

void Format::choose_fields(const Value& fields) {
  for (const auto& [key, value] : fields.map()) {
    if (choose_setting(key, value)) continue;
    constexpr std::string_view kUnit = ".unit";
    const bool is_unit = key.ends_with(kUnit);
    const std::string name = key.substr(0, key.size() - (is_unit ? kUnit.size() : 0));
    check_keys(Value::Map{{name, value}}, {kDescribedNames.begin(), kDescribedNames.end()},
               "--field");
    const auto quantity =
        static_cast<Quantity>(std::ranges::find(kDescribedNames, name) - kDescribedNames.begin());
    FieldRule& rule = rules[quantity];
    if (is_unit) {
      check_unit(quantity, value);
      rule.unit = value.text();
    } else {
      rule.names = {value.text()};
      rule.is_running_mean = false;
      rule.is_required = names_a_field(rule);
    }
  }
}

void Format::require_named_fields() {
  for (std::size_t i = 0; i < kDescribedNames.size(); ++i) {
    FieldRule& rule = rules[static_cast<Quantity>(i)];
    rule.is_required = names_a_field(rule);
  }
}

bool matches(const Regex& regex, std::string_view line) {
  return regex && RE2::PartialMatch({line.data(), line.size()}, *regex);
}

}  // namespace runbench::general
