#include "compare/gates/verdicts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "compare/gates/early_end.hpp"
#include "compare/gates/loss_state.hpp"
#include "compare/gates/selection.hpp"
#include "compare/shift.hpp"
#include "compare/statistics/common_effect.hpp"
#include "compare/statistics/inference.hpp"
#include "formats/tree.hpp"
#include "measure/aggregate.hpp"
#include "measure/metrics.hpp"

namespace runbench::comparison {
namespace {

bool has_figures(const CaseResult* result) {
  return result != nullptr && std::ranges::any_of(result->metrics, [](const auto& entry) {
           return entry.second.value.has_value();
         });
}

bool has_failed(const CaseResult* result) {
  return result != nullptr && measure::counts_as_failed(*result);
}

std::optional<Verdict> verdict_by_status(const Pair& pair) {
  const auto [base, candidate] = pair;
  if (base == nullptr) return Verdict::added;
  const bool never_passed = has_failed(base) && !has_figures(base);
  if (has_failed(candidate)) return never_passed ? Verdict::known_failure : Verdict::newly_failed;
  if (candidate == nullptr || (!has_figures(candidate) && candidate->status != Status::ok))
    return Verdict::missing;
  if (has_figures(base)) return std::nullopt;
  return never_passed ? Verdict::recovered : Verdict::unchecked;
}

/// Returns the differences in the cases' launch settings and in the facts of their first runs.
std::vector<Difference> case_differences(const CaseResult& base, const CaseResult& candidate) {
  std::vector<Difference> found;
  if (!base.settings.is_null() && !candidate.settings.is_null())
    found = formats::differences(base.settings, candidate.settings);
  if (base.runs.empty() || candidate.runs.empty() ||
      candidate.runs.front().status == Status::pending)
    return found;
  const RunResult& before = base.runs.front();
  const RunResult& after = candidate.runs.front();
  if (before.packed != after.packed) found.push_back({"packed", before.packed, after.packed});
  for (const auto& [name, fact] : before.facts) {
    if (after.facts.contains(name) && after.facts.at(name) != fact)
      found.push_back({name, fact, after.facts.at(name)});
  }
  return found;
}

Verdict worst_verdict(const std::map<std::string, MetricChange>& metrics) {
  for (const Verdict verdict : {Verdict::worse, Verdict::unsure, Verdict::better, Verdict::same}) {
    if (std::ranges::any_of(metrics,
                            [&](const auto& entry) { return entry.second.verdict == verdict; }))
      return verdict;
  }
  return Verdict::unchecked;
}

/// Stopping early explains a higher loss, but not a regression in speed or memory.
bool has_regression_beside_loss(const CaseComparison& judged) {
  return std::ranges::any_of(judged.metrics, [](const auto& entry) {
    const auto& [name, change] = entry;
    return (change.verdict == Verdict::worse || change.large) && !name.ends_with(measure::kLoss);
  });
}

CaseComparison judge_case(const Pair& pair, const std::vector<Gate>& gates,
                          const TestContext& context) {
  const CaseResult& named = pair.candidate != nullptr ? *pair.candidate : *pair.base;
  CaseComparison judged{.id = named.id, .params = named.params};
  if (pair.base != nullptr) judged.base_id = pair.base->id;
  const std::optional<Verdict> by_status = verdict_by_status(pair);
  bool is_missing = false;
  bool has_unchecked_gate = false;
  const std::optional<EarlyEnd> early_end =
      by_status ? std::nullopt : find_early_end(*pair.base, *pair.candidate);
  for (const Gate& gate : gates) {
    GateResult metric = judge_gate(pair, gate, context);
    MetricChange& change = metric.change;
    const bool is_required_but_unchecked =
        !by_status && gate.required && change.verdict == Verdict::unchecked;
    if (is_required_but_unchecked && !metric.is_missing)
      change.note +=
          fmt::format("; make a baseline that has it, or add --margin {}=off", gate.metric);
    is_missing |= metric.is_missing;
    has_unchecked_gate |= metric.is_incomparable || is_required_but_unchecked;
    // A series that is too short to summarise has no figure, but must still be reported.
    if (change.base || change.candidate || is_required_but_unchecked ||
        has_series(pair.base, gate.metric))
      judged.metrics[gate.metric] = std::move(change);
  }
  if (!by_status) has_unchecked_gate |= refuse_faulty_losses(*pair.base, *pair.candidate, judged);
  if (early_end) judged.failure = Failure{FailureKind::exit, early_end->message};
  has_unchecked_gate |= early_end && !early_end->is_certain;
  if (early_end && early_end->is_certain) {
    judged.unless_worse = Verdict::missing;
    is_missing |= !has_regression_beside_loss(judged);
  } else if (has_unchecked_gate) {
    judged.unless_worse = Verdict::unchecked;
  }
  Verdict worst = worst_verdict(judged.metrics);
  if (has_unchecked_gate && worst != Verdict::worse) worst = Verdict::unchecked;
  judged.verdict = by_status.value_or(is_missing ? Verdict::missing : worst);
  if (pair.candidate == nullptr) return judged;

  const auto failed = std::ranges::find_if(
      pair.candidate->runs, [](const RunResult& run) { return run.failure.has_value(); });
  if (failed != pair.candidate->runs.end()) judged.failure = failed->failure;
  if (pair.base != nullptr) judged.differences = case_differences(*pair.base, *pair.candidate);
  return judged;
}

/// Marks the results that more runs should check. An exact gate needs no more runs, and neither
/// does a loss or a size that repeats exactly.
void mark_suspects(const Pair& pair, const std::vector<Gate>& gates, CaseComparison& judged) {
  for (const Gate& gate : gates) {
    const auto found = judged.metrics.find(gate.metric);
    if (found == judged.metrics.end() || gate.every_step || gate.margin == 0) continue;
    MetricChange& change = found->second;
    if (change.noise == 0.0 && !is_timing(gate.metric, change.unit)) continue;
    Gate narrower = gate;
    narrower.margin *= kSuspectShareOfMargin;
    if (change.verdict == Verdict::worse ||
        (change.verdict == Verdict::unsure &&
         judge_figure(figure_of(pair.base, gate.metric), figure_of(pair.candidate, gate.metric),
                      narrower)
                 .verdict == Verdict::worse))
      change.finding = Finding::suspect;
  }
}

}  // namespace

std::vector<CaseComparison> judge_cases(const std::vector<Pair>& pairs,
                                        std::vector<std::vector<Gate>> gates,
                                        const TestSettings& settings) {
  for (std::size_t i = 0; i < pairs.size(); ++i)
    gates[i] = with_speed_gates(pairs[i], std::move(gates[i]));
  const std::vector<TestContext> contexts = test_contexts(pairs, gates, settings);
  std::vector<CaseComparison> cases;
  for (std::size_t i = 0; i < pairs.size(); ++i)
    cases.push_back(judge_case(pairs[i], gates[i], contexts[i]));
  return cases;
}

void judge_sweeps(const std::vector<Pair>& pairs, std::vector<std::vector<Gate>> gates,
                  const TestSettings& settings, Comparison& comparison) {
  for (std::size_t i = 0; i < pairs.size(); ++i)
    gates[i] = with_speed_gates(pairs[i], std::move(gates[i]));
  const std::vector<TestContext> contexts = test_contexts(pairs, gates, settings);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    comparison.cases.push_back(judge_case(pairs[i], gates[i], contexts[i]));
    mark_suspects(pairs[i], gates[i], comparison.cases.back());
  }
  // A history estimates the common effect from all of its nights instead.
  if (comparison.history_entries) return;
  separate_shifts(comparison, contexts);
  update_verdicts(comparison);
}

void update_verdicts(Comparison& comparison) {
  std::set<Verdict> verdicts;
  for (CaseComparison& judged : comparison.cases) {
    if (judged.verdict > Verdict::unsure) continue;  // Its metrics did not decide it.
    const Verdict worst = worst_verdict(judged.metrics);
    const bool is_large =
        std::ranges::any_of(judged.metrics, [](const auto& entry) { return entry.second.large; });
    const bool explains_gap =
        worst == Verdict::worse || (is_large && judged.unless_worse == Verdict::missing);
    judged.verdict = explains_gap ? worst : judged.unless_worse.value_or(worst);
    verdicts.insert(judged.verdict);
  }
  if (comparison.verdict == Outcome::incomplete || verdicts.contains(Verdict::missing) ||
      verdicts.contains(Verdict::unchecked)) {
    comparison.verdict = Outcome::incomplete;
  } else if (verdicts.contains(Verdict::worse)) {
    comparison.verdict = Outcome::regression;
  } else {
    comparison.verdict = verdicts.contains(Verdict::unsure) ? Outcome::unsure : Outcome::pass;
  }
}

bool is_incomplete(const Pair& pair, const CaseComparison& judged) {
  if (judged.verdict == Verdict::known_failure) return false;
  return judged.verdict == Verdict::missing || judged.verdict == Verdict::unchecked ||
         pair.candidate->status != Status::ok;
}

}  // namespace runbench::comparison
