#include "compare/gates/loss_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "compare/gates/gate.hpp"
#include "measure/metrics.hpp"
#include "measure/training_check.hpp"

namespace runbench::comparison {
namespace {

/// Returns why the new side's state of that loss is a fault, if the base's loss is ordinary.
std::optional<std::string> fault_of_state(const CaseResult& base, const std::string& loss,
                                          const std::string& state) {
  constexpr double kLeastOrdinaryLoss = 0.01;
  const auto has_state = [&](const RunResult& run) {
    return run.facts.contains(measure::kLossStateFact + loss);
  };
  if (std::ranges::any_of(base.runs, has_state)) return std::nullopt;
  const Figure figure = figure_of(&base, loss);
  const double value = figure.value.value_or(NAN);
  if (state == measure::kAlwaysNearZero) {
    if (!(value > std::max(kLeastOrdinaryLoss, figure.slack))) return std::nullopt;
    return "it is near 0 from its first record, unlike the base's; check whether the labels are "
           "masked, or have leaked into the input";
  }
  // A baseline does not hold the evaluation loss, so there only the state tells.
  if (base.metrics.contains(loss) && !std::isfinite(value)) return std::nullopt;
  return fmt::format(
      "the new side's {} is not finite, unlike the base's, so the model may hold NaN", loss);
}

}  // namespace

bool refuse_changed_loss_states(const Pair& pair, CaseComparison& judged) {
  bool has_refused = false;
  for (const RunResult& run : pair.candidate->runs) {
    for (const auto& [fact, state] : run.facts) {
      if (!fact.starts_with(measure::kLossStateFact)) continue;
      const std::string loss = fact.substr(std::string_view(measure::kLossStateFact).size());
      const auto gated =
          judged.metrics.find(state == measure::kAlwaysNearZero ? loss : measure::kLoss);
      if (gated == judged.metrics.end()) continue;
      MetricChange& change = gated->second;
      const bool would_pass =
          change.verdict != Verdict::worse && change.verdict != Verdict::unchecked;
      const std::optional<std::string> fault = fault_of_state(*pair.base, loss, state);
      if (!would_pass || !fault) continue;
      change.verdict = Verdict::unchecked;
      change.note = *fault + ". If that is intended, make a new baseline";
      has_refused = true;
    }
  }
  return has_refused;
}

}  // namespace runbench::comparison
