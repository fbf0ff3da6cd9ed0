#include "compare/gates/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>

#include "compare/gates/step_rate.hpp"
#include "measure/hardware.hpp"
#include "measure/metrics.hpp"
#include "measure/sources.hpp"
#include "measure/speed.hpp"
#include "measure/step_cap.hpp"
#include "runbench/plugin/parsing/field_names.hpp"
#include "runbench/plugin/warmup.hpp"
#include "suite/gates.hpp"

namespace runbench::comparison {
namespace {

bool is_on_both_sides(const Pair& pair, const std::string& metric) {
  return value_of(pair.base->metrics, metric) && value_of(pair.candidate->metrics, metric);
}

/// The new side may have the figure without a value, as when its job was suspended.
bool should_compare_sustained(const Pair& pair, const std::string& sustained) {
  return value_of(pair.base->metrics, sustained) && pair.candidate->metrics.contains(sustained);
}

/// Returns a speed that both sides have. A rate is preferred, because the step time also changes
/// with the batch size.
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

/// Only the loss is the same on any hardware.
void suspend_across_hardware(const Pair& pair, std::vector<Gate>& gates) {
  const std::optional<std::string> reason = measure::unlike_hardware(*pair.base, *pair.candidate);
  for (Gate& gate : gates) {
    if (!reason || gate.metric.ends_with(measure::kLoss) || !gate.suspended.empty()) continue;
    gate.suspended = *reason;
    gate.required |= is_on_both_sides(pair, gate.metric);
  }
}

/// Returns the cap and the number of steps of the case's first run.
std::pair<std::string, std::int64_t> length_of(const CaseResult& result) {
  if (result.runs.empty()) return {};
  const RunResult& run = result.runs.front();
  const auto cap = run.facts.find(measure::kMaxStepsFact);
  return {cap == run.facts.end() ? "none" : cap->second, run.steps};
}

/// A job that is ended sooner takes less time and has a higher loss, which says nothing about it.
/// It also has another share of pauses, but the typical step remains to be judged.
void suspend_across_caps(const Pair& pair, std::vector<Gate>& gates) {
  const auto [before, steps_before] = length_of(*pair.base);
  const auto [after, steps_after] = length_of(*pair.candidate);
  if (before == after || steps_before == steps_after || steps_before == 0) return;
  const auto is_paused = [](const CaseResult* side) {
    return value_of(side->metrics, measure::kPauseTime) > 0 ||
           value_of(side->metrics, measure::kPauseShare) > 0;
  };
  const bool has_pauses = is_paused(pair.base) || is_paused(pair.candidate);
  for (Gate& gate : gates) {
    if (!gate.suspended.empty() || !is_on_both_sides(pair, gate.metric)) continue;
    const bool depends_on_length =
        gate.metric == measure::kWallTime || gate.metric == measure::kCpuTime ||
        gate.metric == measure::kEnergy || gate.metric.ends_with(measure::kLoss);
    if (depends_on_length || (has_pauses && measure::sustained_source(gate.metric)))
      gate.suspended = fmt::format("the sides' --max-steps differ: {} and {}", before, after);
    gate.required |= depends_on_length;
  }
}

/// Returns the log's own name for the metric, or nothing if its parser gave none.
std::string logged_name(const CaseResult& result, const std::string& metric) {
  for (const RunResult& run : result.runs) {
    const auto fact = run.facts.find(std::string(measure::kFieldFact) + metric);
    if (fact != run.facts.end()) return fact->second;
  }
  return {};
}

/// `loss` and `train/loss` mean the same, but `avg_loss` and `kl_loss` each mean something else.
bool mean_the_same(const std::string& one, const std::string& other) {
  const auto meaning = [](const std::string& field) {
    using namespace detail::naming;
    const scan::Words words(field);
    const scan::Meaning named = scan::meaning_of(field);
    const bool is_a_part = named.role == Role::loss && named.rank <= 1;
    const bool is_mean = words.has(kMean) || words.has("epoch");
    return std::tuple(named.role, named.is_evaluation, is_mean,
                      named.role == Role::memory && words.has("reserved"),
                      is_a_part || named.role == Role::none ? field : "");
  };
  return meaning(one) == meaning(other);
}

/// The figures of saved logs have no `source`, so only the names of their fields show a difference.
void suspend_across_fields(const Pair& pair, std::vector<Gate>& gates) {
  for (Gate& gate : gates) {
    if (!gate.suspended.empty() || !is_on_both_sides(pair, gate.metric) ||
        (!pair.base->metrics.at(gate.metric).source.empty() &&
         !pair.candidate->metrics.at(gate.metric).source.empty()))
      continue;
    const std::string before = logged_name(*pair.base, gate.metric);
    const std::string after = logged_name(*pair.candidate, gate.metric);
    if (before.empty() || after.empty() || mean_the_same(before, after)) continue;
    gate.suspended = fmt::format("the fields differ in meaning: '{}' and '{}'", before, after);
    gate.required = true;
  }
}

/// If a change to the logging has changed a metric's source or unit, the probe's figures are still
/// alike on both sides.
void fall_back_on_probe(const Pair& pair, std::vector<Gate>& gates) {
  for (Gate& gate : gates) {
    const std::string by_probe = measure::probe_name(gate.metric);
    if (gate.every_step || !is_on_both_sides(pair, gate.metric) ||
        !is_on_both_sides(pair, by_probe))
      continue;
    const Figure& before = pair.base->metrics.at(gate.metric);
    const Figure& after = pair.candidate->metrics.at(gate.metric);
    if (before.unit != after.unit || !measure::have_same_source(before, after))
      gate.metric = by_probe;
  }
}

/// A trainer's own timer may leave out what happens between its steps, which the probe includes.
void add_gate_on_time_between_steps(const Pair& pair, std::vector<Gate>& gates) {
  const std::string by_probe = measure::sustained_name(measure::probe_name(measure::kStepTime));
  const auto gate_on = [&](const std::string& metric) {
    return std::ranges::find(gates, metric, &Gate::metric);
  };
  auto own = gate_on(measure::sustained_name(measure::kStepTime));
  if (own == gates.end()) own = gate_on(measure::kStepTime);
  if (own == gates.end() || own->every_step || gate_on(by_probe) != gates.end() ||
      !is_on_both_sides(pair, own->metric) || !should_compare_sustained(pair, by_probe) ||
      pair.candidate->metrics.at(own->metric).source == measure::kFromProbe)
    return;
  gates.insert(own + 1, *own)->metric = by_probe;
}

/// Returns whether the log has a speed that its parser could not read, and nothing else times it.
bool has_only_unread_speed(const CaseResult* side) {
  const auto has = [&](const char* metric) { return value_of(side->metrics, metric).has_value(); };
  return side != nullptr && measure::facts_of(*side).contains("unread_speed") &&
         !has(measure::kThroughput) && !has(measure::kStepTime) && !has(measure::kEpochTime) &&
         !has(measure::kWallTime);
}

void drop_gates_that_do_not_apply(const Pair& pair, std::vector<Gate>& gates) {
  const CaseResult& base = pair.base != nullptr ? *pair.base : *pair.candidate;
  const bool needs_speed =
      has_only_unread_speed(pair.base) || has_only_unread_speed(pair.candidate);
  std::erase_if(gates, [&](const Gate& gate) {
    return !suite::applies_to(gate, base.metrics) &&
           !(needs_speed && gate.metric == measure::kStepTime);
  });
  // Wall time is the only speed of such a run, so it must not go unjudged.
  for (Gate& gate : gates) gate.required |= gate.automatic && gate.metric == measure::kWallTime;
}

void ensure_a_speed_is_judged(const Pair& pair, std::vector<Gate>& gates) {
  const auto is_speed = [&](const Gate& gate) { return is_speed_gate(gate, *pair.candidate); };
  const auto can_be_judged = [&](const Gate& gate) {
    return is_speed(gate) && gate.suspended.empty() &&
           (gate.every_step || is_on_both_sides(pair, gate.metric));
  };
  const auto first = std::ranges::find_if(gates, is_speed);
  if (first == gates.end() || std::ranges::any_of(gates, can_be_judged)) return;

  // If only the base has the gated speed, the case is `missing`, whatever other speeds it has.
  const bool may_be_replaced =
      first->suspended.empty() && !value_of(pair.base->metrics, first->metric);
  if (const auto other = may_be_replaced ? shared_speed(pair) : std::nullopt) {
    first->metric = *other;
  } else {
    first->required = true;
  }
}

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

/// Returns the gates of a baseline or reference file. Such a file has no gate on a metric that it
/// lacks, so two kinds of gate are added from the new side: one that the user set, and a gate on a
/// speed if there would otherwise be none.
std::vector<Gate> gates_of_file(const Results& base, const Results& candidate) {
  std::vector<Gate> gates = base.gates;
  const auto is_speed = [&](const Gate& gate) {
    return !candidate.cases.empty() && is_speed_gate(gate, candidate.cases.front());
  };
  const auto is_ungated_in_base = [&](const Gate& gate) {
    return is_speed(gate) && has_value_of(base, gate.metric);
  };
  const bool lacks_a_speed = std::ranges::none_of(gates, is_speed) &&
                             std::ranges::none_of(candidate.gates, is_ungated_in_base);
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

/// Returns the gates of the cases that have none of their own. Between two runs, the newer suite's
/// gates apply. A gate of the base also applies if the new side no longer measures its metric, so
/// that dropping a metric cannot make a comparison pass.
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

bool is_speed_gate(const Gate& gate, const CaseResult& result) {
  const auto figure = result.metrics.find(gate.metric);
  return gate.metric == measure::kStepTime || gate.metric == measure::kEpochTime ||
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
  drop_gates_that_do_not_apply(pair, gates);
  if (!pair.has_both_sides()) return gates;
  // A run that was capped, or that no longer evaluates, has not lost a measurement.
  std::erase_if(gates, [&](const Gate& gate) {
    return gate.metric == measure::kFinalEvaluationTime && !gate.required &&
           !is_on_both_sides(pair, gate.metric);
  });
  suspend_across_hardware(pair, gates);
  suspend_across_warmups(pair, gates);
  suspend_across_fields(pair, gates);
  ensure_a_speed_is_judged(pair, gates);
  fall_back_on_probe(pair, gates);
  gates = with_sustained_speeds(gates, [&](const Gate& gate) {
    return !gate.every_step && gate.suspended.empty() &&
           should_compare_sustained(pair, gate.metric);
  });
  add_gate_on_time_between_steps(pair, gates);
  add_gate_on_step_rate(pair, gates);
  suspend_across_caps(pair, gates);
  return gates;
}

std::vector<std::vector<Gate>> gates_for(const std::vector<Pair>& pairs, const Results& base,
                                         const Results& candidate, const suite::Judging& judging) {
  const std::vector<std::string> known = metrics_in(base, candidate);
  const std::vector<Gate> common =
      suite::adjusted_gates(common_gates(base, candidate), judging, known);
  std::vector<std::vector<Gate>> all;
  for (const Pair& pair : pairs) {
    const bool has_own = pair.base != nullptr && !pair.base->gates.empty();
    all.push_back(has_own ? suite::adjusted_gates(pair.base->gates, judging, known) : common);
    drop_gates_that_do_not_apply(pair, all.back());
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
