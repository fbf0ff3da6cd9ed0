#include "search/tune/planner.hpp"

#include <fmt/format.h>

#include "suite/matrix.hpp"
#include "suite/selection.hpp"

namespace runbench::search {

/// Removes everything that the suite says about the parameter's values, because the range replaces
/// it.
ProbePlanner::ProbePlanner(const Suite& suite, std::string parameter, loader::Catalog& catalog,
                           Observer& observer)
    : document_(suite::without_parameter(suite.document(), parameter)),
      parameter_(std::move(parameter)),
      catalog_(catalog),
      observer_(observer) {
  document_ =
      suite::without(std::move(document_), &suite::Config::prune, &suite::Judging::baseline);
}

suite::Planned ProbePlanner::plan_at(const std::set<std::int64_t>& values) {
  const Location flag{"--max"};
  Value::List axis;
  for (const std::int64_t value : values) axis.push_back(Value(value).at(flag));
  document_.edit(suite::key_of(&suite::Config::matrix))
      .set(parameter_, Value(std::move(axis)).at(flag));
  suite::Planned planned = suite::plan_sweep(Suite(document_), catalog_, *this);
  for (const PlannedCase& point : planned.sweep.plan.cases) {
    if (!point.params[parameter_].is_scalar())
      throw Error(flag, fmt::format("case {} has no parameter '{}'", point.id, parameter_));
    cases_[point.params[parameter_].integer()].emplace(suite::case_id(other_params(point)), point);
  }
  return planned;
}

suite::Planned ProbePlanner::plan_ends(std::int64_t low, std::int64_t high) {
  suite::Planned planned = plan_at(ends_ = {low, high});
  for (const auto& [id, point] : cases_[low]) {
    if (low == high || detail::encode(point.plan) != detail::encode(plan(id, high).plan)) continue;
    throw Error(
        Location{"--max"}, fmt::format("'{}' does not change what the job runs", parameter_),
        fmt::format("name an option of the plugin, or put {{{}}} into the command", parameter_));
  }
  return planned;
}

Plan ProbePlanner::plan_setup(std::set<std::int64_t> values) {
  values.insert(ends_.begin(), ends_.end());
  return plan_at(values).sweep.plan.setup;
}

const PlannedCase& ProbePlanner::plan(const std::string& id, std::int64_t value) {
  if (!cases_.contains(value)) plan_at({value});
  const auto found = cases_[value].find(id);
  if (found == cases_[value].end())
    throw Error(fmt::format("the plugin has no case {} with {} = {}", id, parameter_, value));
  return found->second;
}

Value ProbePlanner::other_params(const PlannedCase& point) const {
  Value params = point.params;
  params.erase(parameter_);
  return params;
}

void ProbePlanner::note(const std::string& message) {
  if (seen_.insert(message).second) observer_.note(message);
}

void ProbePlanner::warning(const std::string& message) {
  if (seen_.insert(message).second) observer_.warning(message);
}

}  // namespace runbench::search
