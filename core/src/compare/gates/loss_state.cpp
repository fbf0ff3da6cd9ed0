#include "compare/gates/loss_state.hpp"

#include <cmath>
#include <string_view>

#include "measure/hardware.hpp"
#include "measure/metrics.hpp"
#include "measure/training_check.hpp"

namespace runbench::comparison {

using measure::kLossStateFact;

std::optional<std::string> fault_of_loss(const std::string& loss, double base_value,
                                         const Facts& base, const Facts& candidate) {
  constexpr double kLeastOrdinaryLoss = 0.01;
  for (const auto& [name, state] : candidate) {
    if (!name.starts_with(kLossStateFact) || base.contains(name)) continue;
    const std::string owner = name.substr(std::string_view(kLossStateFact).size());
    if (state == measure::kAlwaysNearZero && owner == loss && base_value > kLeastOrdinaryLoss) {
      return "it is near 0 from its first record, unlike the base's; check whether the labels are "
             "masked, or have leaked into the input";
    }
    if (state == measure::kEndsNotFinite && loss == measure::kLoss) {
      return "the new side's " + owner +
             " is not finite, unlike the base's, so the model may hold NaN";
    }
  }
  return std::nullopt;
}

bool refuse_faulty_losses(const CaseResult& base, const CaseResult& candidate,
                          CaseComparison& judged) {
  Facts base_facts = measure::facts_of(base);
  // Release 0.1 recorded no states, but its figures may show one.
  for (const auto& [name, figure] : base.metrics) {
    if (!std::isfinite(figure.value.value_or(NAN)))
      base_facts.emplace(kLossStateFact + name, measure::kEndsNotFinite);
  }
  const Facts facts = measure::facts_of(candidate);
  bool has_refused = false;
  for (auto& [metric, change] : judged.metrics) {
    if (change.verdict == Verdict::unchecked) continue;
    // A policy loss that is the `same` differs from the base's only by its usual noise.
    const double base_value = change.verdict == Verdict::same ? 0 : change.base.value_or(0);
    const std::optional<std::string> fault = fault_of_loss(metric, base_value, base_facts, facts);
    if (!fault) continue;
    change.verdict = Verdict::unchecked;
    change.note = *fault + ". If that is intended, make a new baseline or use 'history accept'";
    has_refused = true;
  }
  return has_refused;
}

}  // namespace runbench::comparison
