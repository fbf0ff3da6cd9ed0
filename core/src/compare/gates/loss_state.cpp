#include "compare/gates/loss_state.hpp"

#include <cmath>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "measure/metrics.hpp"
#include "measure/training_check.hpp"

namespace runbench::comparison {
namespace {

/// Returns the losses that have this state in any run.
std::set<std::string> losses_in_state(const CaseResult& result, std::string_view state) {
  constexpr std::string_view kPrefix = measure::kLossStateFact;
  std::set<std::string> losses;
  for (const RunResult& run : result.runs) {
    for (const auto& [name, fact] : run.facts) {
      if (name.starts_with(kPrefix) && fact == state) losses.insert(name.substr(kPrefix.size()));
    }
  }
  return losses;
}

/// Returns null if the metric was not judged, or does not pass anyway.
MetricChange* passing_change(CaseComparison& judged, const std::string& metric) {
  const auto found = judged.metrics.find(metric);
  if (found == judged.metrics.end()) return nullptr;
  const Verdict verdict = found->second.verdict;
  return verdict == Verdict::worse || verdict == Verdict::unchecked ? nullptr : &found->second;
}

void make_unchecked(MetricChange& change, std::string why) {
  change.verdict = Verdict::unchecked;
  change.note = std::move(why) + ". If that is intended, make a new baseline";
}

}  // namespace

bool refuse_loss_near_zero(const CaseResult& candidate, CaseComparison& judged) {
  constexpr double kLeastOrdinaryLoss = 0.01;
  bool has_refused = false;
  for (const std::string& loss : losses_in_state(candidate, measure::kAlwaysNearZero)) {
    MetricChange* const change = passing_change(judged, loss);
    // A policy loss that is the `same` differs from the base's only by its usual noise.
    if (change == nullptr || change->verdict == Verdict::same ||
        change->base.value_or(0) <= kLeastOrdinaryLoss)
      continue;
    make_unchecked(*change,
                   "it is near 0 from its first record, unlike the base's; check whether the "
                   "labels are masked, or have leaked into the input");
    has_refused = true;
  }
  return has_refused;
}

bool refuse_nan_evaluation(const CaseResult& base, const CaseResult& candidate,
                           CaseComparison& judged) {
  MetricChange* const change = passing_change(judged, measure::kLoss);
  if (change == nullptr) return false;
  for (const std::string& loss : losses_in_state(candidate, measure::kEndsNotFinite)) {
    // A baseline does not hold the evaluation loss, so there only the state tells.
    const bool was_not_finite = base.metrics.contains(loss)
                                    ? !std::isfinite(value_of(base.metrics, loss).value_or(NAN))
                                    : losses_in_state(base, measure::kEndsNotFinite).contains(loss);
    if (was_not_finite) continue;
    make_unchecked(*change, "the new side's " + loss +
                                " is not finite, unlike the base's, so the model may hold NaN");
    return true;
  }
  return false;
}

}  // namespace runbench::comparison
