#include "suite/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "suite/matrix.hpp"

namespace runbench::suite {
namespace {

/// `wanted` is one value or a list.
bool is_among(const Value& value, const Value& wanted) {
  const auto is_same = [&](const Value& other) { return formats::same_scalar(value, other); };
  return wanted.is_list() ? std::ranges::any_of(wanted.list(), is_same)
                          : !wanted.is_null() && is_same(wanted);
}

bool matches(const Value& params, const Value& rule) {
  return std::ranges::all_of(rule.map(), [&](const Value::Member& condition) {
    return is_among(params[condition.first], condition.second);
  });
}

/// Returns a key that is equal for any two values that are the `same_scalar`, and for few others.
std::string bucket_key(const Value& value) {
  if (!value.is_scalar()) return {};
  if (const auto flag = value.if_boolean()) return *flag ? "1" : "0";
  const auto number = value.if_number();
  return number ? Value(*number + 0.0).text() : value.text();  // The sum turns -0 into 0.
}

/// Finds cases by their parameters' values. A generated suite may have a rule for each case, so a
/// search through all cases for each rule would be too slow.
class ParameterIndex {
 public:
  using Cases = std::vector<const Value*>;  ///< The parameters of each case.

  /// The cases must outlive the index.
  void add(const auto& cases) {
    for (const auto& point : cases) {
      all_.push_back(&point.params);
      for (const auto& [name, value] : point.params.map())
        buckets_[name][bucket_key(value)].push_back(&point.params);
    }
  }

  /// Throws unless some case has the parameter, and with `checks_values`, each of the values.
  void check(const std::string& name, const Value& values, bool checks_values = true) {
    if (!buckets_.contains(name)) {
      std::vector<std::string> known;
      for (const auto& [other, buckets] : buckets_) known.push_back(other);
      formats::check_keys(Value::Map{{name, values}}, known, "the matrix", "parameter");
    }
    for (const Value& wanted : formats::as_list(checks_values ? values : Value())) {
      const auto has_it = [&](const Value* params) { return is_among((*params)[name], wanted); };
      if (std::ranges::any_of(buckets_[name][bucket_key(wanted)], has_it)) continue;
      std::set<std::string> known;
      for (const Value* params : all_) {
        if ((*params)[name].is_scalar()) known.insert((*params)[name].text());
      }
      throw Error(wanted.where(), fmt::format("no case has {} = {}", name, wanted.quoted()),
                  formats::suggest(wanted.text(), {known.begin(), known.end()}));
    }
  }

  /// Returns the cases that may match the rule, going by its most selective single value.
  const Cases& candidates(const Value& rule) {
    const Cases* fewest = &all_;
    for (const auto& [name, wanted] : rule.map()) {
      const Cases& bucket = wanted.is_scalar() ? buckets_[name][bucket_key(wanted)] : all_;
      if (bucket.size() < fewest->size()) fewest = &bucket;
    }
    return *fewest;
  }

 private:
  Cases all_;
  std::map<std::string, std::map<std::string, Cases>> buckets_;  ///< By name, then by key.
};

/// A flag may have narrowed an axis, so that a valid rule in the file now matches nothing.
bool was_overridden(const Config& config, const std::string& name, const Value& rule) {
  const Value* axis = config.matrix.find(name);
  const Location given = (axis != nullptr ? *axis : config.options[name]).where();
  return !given.source.empty() && given.source != rule.where().source;
}

}  // namespace

std::vector<Case> select(std::vector<Case> cases, const Config& config) {
  if (cases.empty()) throw Error("the suite has no cases");
  const Value& only = config.only;
  ParameterIndex index;
  index.add(cases);
  for (const auto& [name, values] : only.map()) index.check(name, values);
  std::set<const Value*> excluded;
  for (const Value& rule : config.exclude) {
    for (const auto& [name, values] : rule.map())
      index.check(name, values, !was_overridden(config, name, values));
    for (const Value* params : index.candidates(rule)) {
      if (matches(*params, rule)) excluded.insert(params);
    }
  }

  std::vector<Case> kept;
  for (Case& point : cases) {
    if (matches(point.params, only) && !excluded.contains(&point.params))
      kept.push_back(std::move(point));
  }
  if (kept.empty()) {
    throw Error(
        only.map().empty() ? config.where(&Config::exclude) : only.map().front().second.where(),
        "no case is left to run", "check 'exclude' and --only against each other");
  }
  return kept;
}

void keep_only(std::vector<CaseResult>& base, std::vector<CaseResult>& candidate,
               const Value& only) {
  if (only.map().empty()) return;
  ParameterIndex index;
  index.add(base);
  index.add(candidate);
  for (const auto& [name, values] : only.map()) index.check(name, values);

  for (const Value::Member& condition : only.map()) {
    const auto has_it = [&](const CaseResult& result) {
      return result.params.find(condition.first) != nullptr;
    };
    const auto is_unwanted = [&](const CaseResult& result) {
      return !is_among(result.params[condition.first], condition.second);
    };
    for (auto* side : {&base, &candidate}) {
      if (std::ranges::any_of(*side, has_it)) std::erase_if(*side, is_unwanted);
    }
  }
}

Value without_parameter(Value document, const std::string& name) {
  for (const char* key : {"options", "only"}) {
    if (document[key].is_map()) document.edit(key).erase(name);
  }
  Value::List rules = formats::as_list(document["exclude"]);
  std::erase_if(rules, [&](const Value& rule) { return rule.find(name) != nullptr; });
  if (!document["exclude"].is_null()) document.set("exclude", std::move(rules));
  return document;
}

Precedence::Precedence(const std::vector<PlannedCase>& cases, const Config& config) {
  std::map<std::string_view, const PlannedCase*> earlier;
  for (const PlannedCase& point : cases) {
    if (!point.plan.follows.is_null()) {
      const std::string id = case_id(point.plan.follows);
      if (!earlier.contains(id)) {
        throw Error(fmt::format("case {} continues from {}, which is not among the cases before it",
                                point.id, id),
                    "check 'exclude' and --only");
      }
      leaders_[&point] = earlier.at(id);
    }
    earlier.emplace(point.id, &point);
  }
  for (const Value& name : config.prune) add_pruned(cases, name);
}

void Precedence::add_pruned(const std::vector<PlannedCase>& cases, const Value& name) {
  // Each group holds the cases that differ only in this parameter.
  std::map<std::string, std::map<double, const PlannedCase*>> groups;
  for (const PlannedCase& point : cases) {
    const Value& value = point.params[name.text()];
    if (value.is_null()) continue;
    if (!std::isfinite(value.if_number().value_or(NAN))) {
      throw Error(name.where(), fmt::format("{} cannot be pruned: its value {} is not a number",
                                            name.text(), value.quoted()));
    }
    Value others = point.params;
    others.erase(name.text());
    groups[case_id(others)].emplace(value.number(), &point);
  }
  if (groups.empty()) {
    throw Error(name.where(), "there is no parameter " + name.quoted() + " to prune",
                formats::suggest(name.text(), formats::keys_of(cases.front().params)));
  }
  for (const auto& [others, by_value] : groups) {
    for (auto larger = std::next(by_value.begin()); larger != by_value.end(); ++larger)
      next_smaller_[larger->second].push_back(std::prev(larger)->second);
  }
}

const PlannedCase* Precedence::leader_of(const PlannedCase& point) const {
  return leaders_.contains(&point) ? leaders_.at(&point) : nullptr;
}

std::vector<const PlannedCase*> Precedence::next_smaller(const PlannedCase& point) const {
  return next_smaller_.contains(&point) ? next_smaller_.at(&point)
                                        : std::vector<const PlannedCase*>();
}

}  // namespace runbench::suite
