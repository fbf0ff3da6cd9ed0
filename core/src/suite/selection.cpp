#include "suite/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "formats/text.hpp"
#include "formats/tree.hpp"

namespace runbench::suite {
namespace {

/// Whether, for each name in the rule, the case has one of the rule's values.
bool matches(const Value& params, const Value& rule) {
  return std::ranges::all_of(rule.map(), [&](const Value::Member& condition) {
    return std::ranges::any_of(formats::as_list(condition.second), [&](const Value& wanted) {
      return formats::same_scalar(params[condition.first], wanted);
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
    return !matches(point.params, only) || std::ranges::any_of(rules, [&](const Value& rule) {
      return matches(point.params, rule);
    });
  });
  if (cases.empty()) {
    throw Error(
        only.map().empty() ? document["exclude"].where() : only.map().front().second.where(),
        "no case is left to run", "check 'exclude' and --only against each other");
  }
  return cases;
}

void keep_only(std::vector<CaseResult>& base, std::vector<CaseResult>& candidate,
               const Value& only) {
  std::vector<Case> all;
  for (const auto* side : {&base, &candidate}) {
    for (const CaseResult& result : *side) all.push_back({result.params});
  }
  check_names(all, only);
  for (const Value::Member& condition : only.map()) {
    check_values(all, condition.first, condition.second);
    const auto has_it = [&](const CaseResult& result) {
      return result.params.find(condition.first) != nullptr;
    };
    const auto is_unwanted = [&](const CaseResult& result) {
      return !matches(result.params, Value::Map{condition});
    };
    for (auto* side : {&base, &candidate}) {
      if (std::ranges::any_of(*side, has_it)) std::erase_if(*side, is_unwanted);
    }
  }
}

}  // namespace runbench::suite
