#include "compare/gate_choice.hpp"

#include <algorithm>
#include <set>

#include "compare/speed_gates.hpp"
#include "suite/gates.hpp"

namespace runbench::comparison {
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

bool has_value_of(const Results& results, const std::string& metric) {
  return std::ranges::any_of(results.cases, [&](const CaseResult& result) {
    return value_of(result.metrics, metric).has_value();
  });
}

/// A file has no gate for a metric that it lacks, which must not switch off a gate of the new side
/// that the user set, or its only gate on a speed.
std::vector<Gate> gates_of_file(const Results& base, const Results& candidate) {
  std::vector<Gate> gates = base.gates;
  const auto is_speed = [&](const Gate& gate) {
    return !candidate.cases.empty() && is_speed_gate(gate, candidate.cases.front());
  };
  const auto leaves_speed_out = [&](const Gate& gate) {
    return is_speed(gate) && has_value_of(base, gate.metric);
  };
  const bool lacks_a_speed = std::ranges::none_of(gates, is_speed) &&
                             std::ranges::none_of(candidate.gates, leaves_speed_out);
  for (const Gate& gate : candidate.gates) {
    if (const auto own = std::ranges::find(gates, gate.metric, &Gate::metric); own != gates.end()) {
      own->required |= gate.required;
    } else if (!has_value_of(base, gate.metric) &&
               (gate.required || (lacks_a_speed && is_speed(gate)))) {
      gates.push_back(gate);
    }
  }
  return gates;
}

/// A baseline or a reference file states its own gates. Between two runs the newer suite does, but
/// it cannot escape a gate by no longer measuring the metric.
std::vector<Gate> common_gates(const Results& base, const Results& candidate) {
  if (!base.gates.empty() && !base.origin.empty()) return gates_of_file(base, candidate);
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
                                         const Results& candidate, const suite::Judging& judging) {
  const std::vector<std::string> known = metrics_in(base, candidate);
  const std::vector<Gate> common =
      suite::adjusted_gates(common_gates(base, candidate), judging, known);
  std::vector<std::vector<Gate>> all;
  for (const Pair& pair : pairs) {
    const bool has_own = pair.base != nullptr && !pair.base->gates.empty();
    all.push_back(has_own ? suite::adjusted_gates(pair.base->gates, judging, known) : common);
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

}  // namespace runbench::comparison
