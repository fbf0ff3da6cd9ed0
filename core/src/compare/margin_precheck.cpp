#include "compare/margin_precheck.hpp"

#include <algorithm>

#include "compare/compare.hpp"
#include "compare/gates/gate.hpp"
#include "compare/gates/selection.hpp"

namespace runbench::comparison {

MarginPrecheck::MarginPrecheck(const Comparison& initial, const suite::Judging& judging)
    : base_(initial.base) {
  if (is_in_plugin_format(*base_)) return;
  std::vector<std::string> warnings;
  const std::vector<Pair> pairs = pair_cases(*base_, *initial.candidate, judging.ignore, warnings);
  std::vector<std::vector<Gate>> gates = gates_for(pairs, *base_, *initial.candidate, judging);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (pairs[i].candidate != nullptr)
      counterparts_[pairs[i].candidate->id] = {pairs[i].base, std::move(gates[i])};
  }
}

/// Suspended gates are checked too, because a fact in the run's log may enable them again.
bool MarginPrecheck::may_fall_short(const CaseResult& result) const {
  const auto found = counterparts_.find(result.id);
  if (found == counterparts_.end() || result.status != Status::ok) return true;
  const CaseResult* base = found->second.base;
  if (base == nullptr) return false;
  const std::vector<Gate> gates = with_speed_gates({base, &result}, found->second.gates);
  return std::ranges::any_of(gates, [&](const Gate& gate) {
    if (gate.every_step) return true;
    if (!value_of(base->metrics, gate.metric)) return false;
    if (!value_of(result.metrics, gate.metric)) return true;
    const Verdict by_margin =
        judge_figure(base->metrics.at(gate.metric), result.metrics.at(gate.metric), gate).verdict;
    return by_margin != Verdict::same && by_margin != Verdict::better;
  });
}

}  // namespace runbench::comparison
