#include "search/tune/probes.hpp"

#include <fmt/format.h>

#include <numeric>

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
  document_ = suite::without(std::move(document_), &suite::Config::prune, &suite::Judging::baseline,
                             &suite::Judging::history);
}

suite::Planned ProbePlanner::plan_at(const std::set<std::int64_t>& values) {
  const Location flag{"--max"};
  Value::List axis;
  for (const std::int64_t value : values) axis.push_back(Value(value).at(flag));
  document_.edit(suite::key_of(&suite::Config::matrix))
      .set(parameter_, Value(std::move(axis)).at(flag));
  suite::Planned planned = suite::plan_sweep(Suite(document_), catalog_, observer_);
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

Bracket::Bracket(const TuneOptions& options) : step_(options.step) {
  constexpr std::int64_t kLargest = 1'000'000'000'000'000;  // A double holds it exactly.
  const std::string range = fmt::format("the range {}..{}", options.low, options.high);
  if (options.low < 0 || options.high > kLargest) throw Error(range + " must lie within 0..10^15");
  if (options.low > options.high) throw Error(range + " is empty", "put the lower value first");
  if (step_ < 1) throw Error(fmt::format("the step is {}, and must be 1 or more", step_));
  first_ = options.low / step_ + (options.low % step_ == 0 ? 0 : 1);
  last_ = options.high / step_;
  if (first_ > last_) throw Error(fmt::format("{} holds no multiple of {}", range, step_));
  passed_ = first_ - 1;
  failed_ = last_ + 1;
}

/// After a failure that is not about memory, the lowest value is tried next, because the job may
/// fail at every size.
std::optional<std::int64_t> Bracket::next() const {
  if (passed_ + 1 == failed_) return std::nullopt;
  if (above_ == TunedCase::Limit::failure && passed_ < first_) return lowest();
  return std::midpoint(passed_, failed_) * step_;
}

void Bracket::record(std::int64_t value, Answer answer) {
  if (answer == Answer::passed) {
    passed_ = value / step_;
    return;
  }
  failed_ = value / step_;
  above_ = answer == Answer::out_of_memory ? TunedCase::Limit::memory : TunedCase::Limit::failure;
}

TunedCase::Limit Bracket::limit() const { return next() ? TunedCase::Limit::unfinished : above_; }

}  // namespace runbench::search
