#include "suite/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "formats/text.hpp"
#include "formats/tree.hpp"

namespace runbench::suite {
namespace {

using Indices = std::vector<std::size_t>;

/// Returns a key that is equal for any two values that are the `same_scalar`, and for few others.
std::string bucket_key(const Value& value) {
  if (!value.is_scalar()) return {};
  if (const auto flag = value.if_boolean()) return *flag ? "1" : "0";
  const auto number = value.if_number();
  return number ? Value(*number + 0.0).text() : value.text();  // The sum turns -0 into 0.
}

/// One parameter of a rule, and the values that it may have.
class Condition {
 public:
  explicit Condition(const Value::Member& member) : name_(member.first) {
    for (Value& value : formats::as_list(member.second))
      wanted_[bucket_key(value)].push_back(std::move(value));
  }

  const std::string& name() const { return name_; }
  const auto& wanted() const { return wanted_; }

  bool holds_for(const Value& params) const {
    const Value& value = params[name_];
    const auto found = wanted_.find(bucket_key(value));
    return found != wanted_.end() && std::ranges::any_of(found->second, [&](const Value& wanted) {
             return formats::same_scalar(value, wanted);
           });
  }

 private:
  std::string name_;
  std::map<std::string, Value::List> wanted_;
};

/// Finds cases by their parameters' values. A generated suite may have a rule for each case, so a
/// search through all cases for each rule would be too slow.
class ParameterIndex {
 public:
  /// The cases' parameters must outlive the index.
  explicit ParameterIndex(std::vector<const Value*> cases) : cases_(std::move(cases)) {
    std::set<std::string> names;
    for (const Value* params : cases_) {
      for (const auto& [name, value] : params->map()) names.insert(name);
    }
    names_.assign(names.begin(), names.end());
  }

  void check_names(const Value& rule) const {
    formats::check_keys(rule, names_, "the matrix", "parameter");
  }

  void check_rule(const Value& rule) {
    check_names(rule);
    for (const auto& [name, values] : rule.map()) check_values(name, values);
  }

  void check_values(const std::string& name, const Value& values) {
    for (const Value& wanted : formats::as_list(values)) {
      const auto has_it = [&](std::size_t i) {
        return formats::same_scalar((*cases_[i])[name], wanted);
      };
      if (std::ranges::any_of(bucket(name, bucket_key(wanted)), has_it)) continue;
      std::set<std::string> known;
      for (const Value* params : cases_) {
        if ((*params)[name].is_scalar()) known.insert((*params)[name].text());
      }
      throw Error(wanted.where(), fmt::format("no case has {} = {}", name, wanted.quoted()),
                  formats::suggest(wanted.text(), {known.begin(), known.end()}));
    }
  }

  /// Returns the cases that have one of the rule's values for each name in the rule.
  Indices matching(const Value& rule) {
    const std::vector<Condition> conditions(rule.map().begin(), rule.map().end());
    Indices indices = candidates(conditions);
    std::erase_if(indices, [&](std::size_t i) {
      return !std::ranges::all_of(
          conditions, [&](const Condition& condition) { return condition.holds_for(*cases_[i]); });
    });
    return indices;
  }

 private:
  const Indices& bucket(const std::string& name, const std::string& key) {
    const auto [entry, is_new] = buckets_.try_emplace(name);
    for (std::size_t i = 0; is_new && i < cases_.size(); ++i)
      entry->second[bucket_key((*cases_[i])[name])].push_back(i);
    return entry->second[key];
  }

  /// Returns the cases that may meet the most selective condition.
  Indices candidates(const std::vector<Condition>& conditions) {
    Indices indices;
    if (conditions.empty()) {
      indices.resize(cases_.size());
      std::iota(indices.begin(), indices.end(), 0);
      return indices;
    }
    const Condition& rarest = *std::ranges::min_element(conditions, {}, [&](const Condition& each) {
      std::size_t count = 0;
      for (const auto& [key, values] : each.wanted()) count += bucket(each.name(), key).size();
      return count;
    });
    for (const auto& [key, values] : rarest.wanted())
      std::ranges::copy(bucket(rarest.name(), key), std::back_inserter(indices));
    return indices;
  }

  std::vector<const Value*> cases_;
  std::vector<std::string> names_;
  std::map<std::string, std::map<std::string, Indices>> buckets_;  ///< By name, then by key.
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

  std::vector<const Value*> all;
  for (const Case& point : cases) all.push_back(&point.params);
  ParameterIndex index(std::move(all));
  index.check_rule(only);
  std::vector<bool> is_kept(cases.size());
  for (const std::size_t i : index.matching(only)) is_kept[i] = true;
  for (const Value& rule : config.exclude) {
    index.check_names(rule);
    for (const auto& [name, values] : rule.map()) {
      if (!was_overridden(config, name, values)) index.check_values(name, values);
    }
    for (const std::size_t i : index.matching(rule)) is_kept[i] = false;
  }

  std::vector<Case> kept;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (is_kept[i]) kept.push_back(std::move(cases[i]));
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
  std::vector<const Value*> all;
  for (const auto* side : {&base, &candidate}) {
    for (const CaseResult& result : *side) all.push_back(&result.params);
  }
  ParameterIndex index(std::move(all));
  index.check_rule(only);

  for (const Value::Member& member : only.map()) {
    const Condition condition(member);
    const auto has_it = [&](const CaseResult& result) {
      return result.params.find(condition.name()) != nullptr;
    };
    const auto is_unwanted = [&](const CaseResult& result) {
      return !condition.holds_for(result.params);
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

}  // namespace runbench::suite
