#include "judge/verdicts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "formats/differences.hpp"
#include "measure/telemetry.hpp"

namespace runbench::judge {
namespace {

/// A change of exactly the margin passes, however its decimals round in binary.
constexpr double kRounding = 1e-12;

std::string why_incomparable(const Figure& base, const Figure& candidate) {
  if (!base.value || !std::isfinite(*base.value)) return "the base has no value";
  if (!candidate.value) return "the new side has no value";
  if (base.unit != candidate.unit)
    return fmt::format("the units differ: '{}' and '{}'", base.unit, candidate.unit);
  if (base.scope != candidate.scope)
    return "one side is sampled from the device, and the other read from the log";
  return {};
}

bool has_figures(const CaseResult* result) {
  return result != nullptr && std::ranges::any_of(result->metrics, [](const auto& entry) {
           return entry.second.value.has_value();
         });
}

bool has_failed(const CaseResult* result) {
  return result != nullptr && result->status == Status::failed;
}

Figure figure_of(const CaseResult* result, const std::string& metric) {
  return result != nullptr && result->metrics.contains(metric) ? result->metrics.at(metric)
                                                               : Figure();
}

std::optional<Verdict> verdict_by_status(const Pair& pair) {
  const auto [base, candidate] = pair;
  if (base == nullptr) return Verdict::added;
  if (has_failed(candidate))
    return has_failed(base) ? Verdict::known_failure : Verdict::newly_failed;
  if (candidate == nullptr || (!has_figures(candidate) && candidate->status != Status::ok))
    return Verdict::missing;
  if (has_figures(base)) return std::nullopt;
  return has_failed(base) ? Verdict::recovered : Verdict::added;
}

/// Telemetry is the one thing that may go missing without blame.
Verdict verdict_by_metrics(const Pair& pair, const std::map<std::string, MetricChange>& metrics) {
  for (const auto& [name, change] : metrics) {
    if (change.base && !change.candidate && figure_of(pair.base, name).scope != measure::kSampled)
      return Verdict::missing;
  }
  for (const Verdict verdict : {Verdict::worse, Verdict::unsure, Verdict::better, Verdict::same}) {
    if (std::ranges::any_of(metrics,
                            [&](const auto& entry) { return entry.second.verdict == verdict; }))
      return verdict;
  }
  return Verdict::unchecked;
}

}  // namespace

MetricChange judge_metric(const Figure& base, const Figure& candidate, const Gate& gate) {
  MetricChange judged{.base = base.value,
                      .candidate = candidate.value,
                      .margin = gate.margin,
                      .unit = candidate.value ? candidate.unit : base.unit,
                      .note = why_incomparable(base, candidate)};
  if (!judged.note.empty()) return judged;

  const double rise = *candidate.value - *base.value;
  judged.change = rise == 0 ? 0 : *candidate.value / *base.value - 1;
  const std::optional<Better> better = candidate.better ? candidate.better : base.better;
  if (std::abs(*judged.change) <= gate.margin + kRounding) {
    judged.verdict = Verdict::same;
  } else {
    const bool improved =
        std::isfinite(rise) && better == (rise > 0 ? Better::higher : Better::lower);
    judged.verdict = improved && !gate.two_sided ? Verdict::better : Verdict::worse;
  }
  return judged;
}

CaseComparison judge_case(const Pair& pair, const std::vector<Gate>& gates) {
  const CaseResult& named = pair.candidate != nullptr ? *pair.candidate : *pair.base;
  CaseComparison judged{.id = named.id, .params = named.params};
  const std::optional<Verdict> settled = verdict_by_status(pair);
  for (const Gate& gate : gates) {
    MetricChange change = judge_metric(figure_of(pair.base, gate.metric),
                                       figure_of(pair.candidate, gate.metric), gate);
    if (change.base || change.candidate) judged.metrics[gate.metric] = std::move(change);
  }
  judged.verdict = settled.value_or(verdict_by_metrics(pair, judged.metrics));
  if (pair.candidate == nullptr) return judged;

  const auto failed = std::ranges::find_if(
      pair.candidate->runs, [](const RunResult& run) { return run.failure.has_value(); });
  if (failed != pair.candidate->runs.end()) judged.failure = failed->failure;
  if (pair.base != nullptr && !pair.base->settings.is_null() &&
      !pair.candidate->settings.is_null()) {
    judged.differences = formats::differences(pair.base->settings, pair.candidate->settings);
  }
  return judged;
}

bool leaves_a_gap(const Pair& pair, const CaseComparison& judged) {
  if (judged.verdict == Verdict::known_failure) return false;
  return judged.verdict == Verdict::missing || judged.verdict == Verdict::unchecked ||
         pair.candidate->status != Status::ok;
}

}  // namespace runbench::judge
