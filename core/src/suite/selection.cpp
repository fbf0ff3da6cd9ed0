#include "suite/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "formats/text.hpp"
#include "formats/tree.hpp"

namespace runbench::suite {
namespace {

/// Whether, for each name in the rule, the case has one of the rule's values.
bool matches(const Case& point, const Value& rule) {
  return std::ranges::all_of(rule.map(), [&](const Value::Member& condition) {
    return std::ranges::any_of(formats::as_list(condition.second), [&](const Value& wanted) {
      return formats::same_scalar(point.params[condition.first], wanted);
    });
  });
}

void check_names(const std::vector<Case>& cases, const Value& rule) {
  std::set<std::string> names;
  for (const Case& point : cases) {
    for (const auto& [name, value] : point.params.map()) names.insert(name);
  }
  formats::check_keys(rule, {names.begin(), names.end()}, "the matrix", "parameter");
}

void check_values(const std::vector<Case>& cases, const std::string& name, const Value& values) {
  for (const Value& wanted : formats::as_list(values)) {
    const auto has_it = [&](const Case& point) {
      return formats::same_scalar(point.params[name], wanted);
    };
    if (std::ranges::any_of(cases, has_it)) continue;
    std::set<std::string> known;
    for (const Case& point : cases) {
      if (point.params[name].is_scalar()) known.insert(point.params[name].text());
    }
    throw Error(wanted.where(), fmt::format("no case has {} = {}", name, wanted.quoted()),
                formats::suggest(wanted.text(), {known.begin(), known.end()}));
  }
}

/// A flag may have narrowed an axis, so that a sound rule of the file now matches nothing.
bool was_overridden(const Value& document, const std::string& name, const Value& rule) {
  const Value* axis = document["matrix"].find(name);
  const Location given = (axis != nullptr ? *axis : document["options"][name]).where();
  return !given.source.empty() && given.source != rule.where().source;
}

}  // namespace

std::vector<Case> select(std::vector<Case> cases, const Value& document) {
  if (cases.empty()) throw Error("the suite has no cases");
  const Value& only = document["only"];
  const Value::List rules = formats::as_list(document["exclude"]);

  check_names(cases, only);
  for (const auto& [name, values] : only.map()) check_values(cases, name, values);
  for (const Value& rule : rules) {
    check_names(cases, rule);
    for (const auto& [name, values] : rule.map()) {
      if (!was_overridden(document, name, values)) check_values(cases, name, values);
    }
  }

  std::erase_if(cases, [&](const Case& point) {
    return !matches(point, only) ||
           std::ranges::any_of(rules, [&](const Value& rule) { return matches(point, rule); });
  });
  if (cases.empty()) {
    throw Error(
        only.map().empty() ? document["exclude"].where() : only.map().front().second.where(),
        "no case is left to run", "check 'exclude' and --only against each other");
  }
  return cases;
}

}  // namespace runbench::suite
