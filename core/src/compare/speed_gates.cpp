#include "compare/speed_gates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "measure/metrics.hpp"
#include "measure/speed.hpp"
#include "runbench/plugin/warmup.hpp"

namespace runbench::comparison {
namespace {

bool is_on_both_sides(const Pair& pair, const std::string& metric) {
  return value_of(pair.base->metrics, metric) && value_of(pair.candidate->metrics, metric);
}

/// A sustained speed that was withheld, as after a suspension, is a figure with no value.
bool is_due(const Pair& pair, const std::string& sustained) {
  return value_of(pair.base->metrics, sustained) && pair.candidate->metrics.contains(sustained);
}

/// A rate comes before the step time, which also changes with the batch size.
std::optional<std::string> shared_speed(const Pair& pair) {
  for (const auto& [name, figure] : pair.candidate->metrics) {
    if (figure.better == Better::higher && measure::is_rate(name, figure.unit) &&
        !measure::sustained_source(name) && is_on_both_sides(pair, name))
      return name;
  }
  if (is_on_both_sides(pair, measure::kStepTime)) return measure::kStepTime;
  return std::nullopt;
}

std::string warmup_of(const CaseResult& result) {
  for (const RunResult& run : result.runs) {
    const auto fact = run.facts.find(kChosenWarmup);
    if (fact != run.facts.end()) return fact->second;
  }
  return "the default";
}

/// A longer warm-up alone makes a run look faster, and would hide a slowdown.
void suspend_across_warmups(const Pair& pair, std::vector<Gate>& gates) {
  const std::string before = warmup_of(*pair.base);
  const std::string after = warmup_of(*pair.candidate);
  if (before == after) return;
  for (Gate& gate : gates) {
    const Gate source{measure::sustained_source(gate.metric).value_or(gate.metric)};
    if (gate.every_step || !gate.suspended.empty() || !is_speed_gate(source, *pair.candidate))
      continue;
    gate.suspended = fmt::format(
        "the warm-ups differ: {} and {}; give both sides the same --warmup", before, after);
  }
}

void ensure_a_speed_is_judged(const Pair& pair, std::vector<Gate>& gates) {
  const auto is_speed = [&](const Gate& gate) { return is_speed_gate(gate, *pair.candidate); };
  const auto can_be_judged = [&](const Gate& gate) {
    return is_speed(gate) && gate.suspended.empty() &&
           (gate.every_step || is_on_both_sides(pair, gate.metric));
  };
  const auto first = std::ranges::find_if(gates, is_speed);
  if (first == gates.end() || std::ranges::any_of(gates, can_be_judged)) return;

  // A new side that has lost the base's speed is `missing`, whatever else it has.
  const bool may_be_replaced =
      first->suspended.empty() && !value_of(pair.base->metrics, first->metric);
  if (const auto other = may_be_replaced ? shared_speed(pair) : std::nullopt) {
    first->metric = *other;
  } else {
    first->required = true;
  }
}

}  // namespace

bool is_speed_gate(const Gate& gate, const CaseResult& result) {
  const auto figure = result.metrics.find(gate.metric);
  return gate.metric == measure::kStepTime ||
         measure::is_rate(gate.metric, figure == result.metrics.end() ? "" : figure->second.unit);
}

std::vector<Gate> with_sustained_speeds(const std::vector<Gate>& gates,
                                        const std::function<bool(const Gate&)>& applies) {
  std::vector<Gate> all;
  for (Gate gate : gates) {
    all.push_back(gate);
    gate.metric = measure::sustained_name(gate.metric);
    if (applies(gate) && std::ranges::count(gates, gate.metric, &Gate::metric) == 0)
      all.push_back(std::move(gate));
  }
  return all;
}

std::vector<Gate> with_speed_gates(const Pair& pair, std::vector<Gate> gates) {
  if (!pair.is_whole()) return gates;
  suspend_across_warmups(pair, gates);
  ensure_a_speed_is_judged(pair, gates);
  return with_sustained_speeds(gates, [&](const Gate& gate) {
    return !gate.every_step && gate.suspended.empty() && is_due(pair, gate.metric);
  });
}

}  // namespace runbench::comparison
