#include "judge/gate_choice.hpp"

#include <algorithm>
#include <set>

#include "suite/gates.hpp"

namespace runbench::judge {
namespace {

std::vector<std::string> metrics_in(const Results& base, const Results& candidate) {
  std::set<std::string> known;
  for (const Results* side : {&base, &candidate}) {
    for (const Gate& gate : side->gates) known.insert(gate.metric);
    known.insert(side->columns.begin(), side->columns.end());
    for (const CaseResult& result : side->cases) {
      for (const Gate& gate : result.gates) known.insert(gate.metric);
      for (const auto& [name, figure] : result.metrics) known.insert(name);
    }
  }
  return {known.begin(), known.end()};
}

/// A baseline or a reference file states its own terms. Between two runs the newer suite does, but
/// it cannot escape a gate by no longer measuring the metric.
std::vector<Gate> common_gates(const Results& base, const Results& candidate) {
  if (!base.gates.empty() && !base.origin.empty()) return base.gates;
  std::vector<Gate> gates = candidate.gates;
  for (const Gate& gate : base.gates) {
    const auto measures_it = [&](const CaseResult& result) {
      return result.metrics.contains(gate.metric);
    };
    if (std::ranges::count(gates, gate.metric, &Gate::metric) == 0 &&
        std::ranges::none_of(candidate.cases, measures_it))
      gates.push_back(gate);
  }
  return gates;
}

}  // namespace

std::vector<std::vector<Gate>> gates_for(const std::vector<Pair>& pairs, const Results& base,
                                         const Results& candidate, const Value& document) {
  const std::vector<std::string> known = metrics_in(base, candidate);
  const std::vector<Gate> common =
      suite::adjusted_gates(common_gates(base, candidate), document, known);
  std::vector<std::vector<Gate>> all;
  for (const Pair& pair : pairs) {
    const bool has_own = pair.base != nullptr && !pair.base->gates.empty();
    all.push_back(has_own ? suite::adjusted_gates(pair.base->gates, document, known) : common);
  }
  return all;
}

std::vector<Gate> distinct_gates(const std::vector<std::vector<Gate>>& all) {
  std::vector<Gate> distinct;
  for (const std::vector<Gate>& gates : all) {
    for (const Gate& gate : gates) {
      const auto seen = std::ranges::find(distinct, gate.metric, &Gate::metric);
      (seen == distinct.end() ? distinct.emplace_back(gate) : *seen).every_step |= gate.every_step;
    }
  }
  return distinct;
}

}  // namespace runbench::judge
