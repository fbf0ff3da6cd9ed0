#include "compare/pairing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "formats/credentials.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "suite/matrix.hpp"

namespace runbench::comparison {
namespace {

using Names = std::set<std::string>;

Names parameters_in(const Results& results) {
  Names names;
  for (const CaseResult& result : results.cases) {
    for (const auto& [name, value] : result.params.map()) names.insert(name);
  }
  return names;
}

Names ignored_names(const Value& ignored, const Names& known) {
  Names names;
  for (const Value& name : formats::as_list(ignored)) {
    if (!known.contains(name.text())) {
      throw Error(name.where(), "neither side has a parameter " + name.quoted(),
                  formats::suggest(name.text(), {known.begin(), known.end()}));
    }
    names.insert(name.text());
  }
  return names;
}

/// Different spellings of one value, such as 1e-3 and 0.001, give the same key.
std::string pairing_key(const CaseResult& result, const Names& ignored) {
  Value params = Value::Map();
  for (const auto& [name, value] : result.params.map()) {
    if (ignored.contains(name) || !value.is_scalar() || value.text().empty()) continue;
    const auto number = value.if_number();
    const bool is_exact = number && std::abs(*number) < 1e15;
    const std::string word = formats::lower_case(value.text());
    params.set(name, is_exact                            ? Value(*number)
                     : word == "true" || word == "false" ? Value(word)
                                                         : value);
  }
  return suite::case_id(params);
}

/// A redacted parameter is identified only by its position in the sweep, as in "*** #2". If the
/// sides have different sets of such values, pairing them could match the wrong cases.
void check_hidden_values_line_up(const Results& base, const Results& candidate) {
  const auto hidden_values = [](const Results& results) {
    Names values;
    for (const CaseResult& result : results.cases) {
      for (const auto& [name, value] : result.params.map()) {
        if (value.is_scalar() && value.text().find(formats::kHidden) != std::string::npos)
          values.insert(name + '=' + value.text());
      }
    }
    return values;
  };
  const Names before = hidden_values(base);
  const Names after = hidden_values(candidate);
  Names one_sided;
  std::ranges::set_symmetric_difference(before, after, std::inserter(one_sided, one_sided.end()));
  for (const std::string& value : one_sided) {
    if (before.empty() || after.empty() || value.find(" #") == std::string::npos) continue;
    throw Error(
        fmt::format(
            "only one side has {}, so the cases that differ in a hidden value cannot be paired",
            value),
        "give the values labels, as in 'matrix: {account: {first: ..., second: ...}}'");
  }
}

std::string why_nothing_pairs(const Names& base, const Names& candidate) {
  std::vector<std::string> one_sided;
  std::ranges::set_symmetric_difference(base, candidate, std::back_inserter(one_sided));
  if (one_sided.empty())
    return "no case is on both sides; --ignore NAME leaves a parameter out of the pairing";
  return fmt::format(
      "no case is on both sides: only one side has {}; --ignore NAME leaves a parameter out",
      formats::join(one_sided, ", "));
}

}  // namespace

std::vector<Pair> pair_cases(const Results& base, const Results& candidate, const Value& ignored,
                             std::vector<std::string>& warnings) {
  check_hidden_values_line_up(base, candidate);
  Names all = parameters_in(base);
  all.merge(parameters_in(candidate));
  const Names left_out = ignored_names(ignored, all);
  if (base.cases.size() == 1 && candidate.cases.size() == 1)
    return {{base.cases.data(), candidate.cases.data()}};

  std::map<std::string, std::deque<const CaseResult*>> waiting;
  Names seen;
  Names repeated;
  for (const CaseResult& result : candidate.cases) {
    const std::string key = pairing_key(result, left_out);
    if (waiting.contains(key)) repeated.insert(key);
    waiting[key].push_back(&result);
  }

  std::vector<Pair> pairs;
  std::set<const CaseResult*> taken;
  for (const CaseResult& result : base.cases) {
    const std::string key = pairing_key(result, left_out);
    if (!seen.insert(key).second) repeated.insert(key);
    std::deque<const CaseResult*>& queue = waiting[key];
    pairs.push_back({&result, queue.empty() ? nullptr : queue.front()});
    if (queue.empty()) continue;
    taken.insert(queue.front());
    queue.pop_front();
  }
  for (const CaseResult& result : candidate.cases) {
    if (!taken.contains(&result)) pairs.push_back({nullptr, &result});
  }

  if (!repeated.empty()) {
    warnings.push_back(
        fmt::format("cases with the same parameters were paired in order ({}, such as {})",
                    formats::counted(repeated.size(), "repeated key"), *repeated.begin()));
  }
  if (taken.empty() && !base.cases.empty())
    warnings.push_back(why_nothing_pairs(parameters_in(base), parameters_in(candidate)));
  return pairs;
}

}  // namespace runbench::comparison
