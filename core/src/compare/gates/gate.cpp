#include "compare/gates/gate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "compare/gates/curves.hpp"
#include "measure/aggregate.hpp"
#include "measure/metrics.hpp"
#include "measure/sources.hpp"
#include "measure/speed.hpp"
#include "measure/telemetry.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::comparison {
namespace {

/// Returns whether `other` is a median, as release 0.1 stored by default, while `own` has another
/// default summary and keeps its median beside it.
bool needs_its_median(const Figure& own, const Figure& other) {
  return own.median && other.value && own.scope == other.scope &&
         other.summary.value_or(Summary::median) == Summary::median;
}

bool have_different_summaries(const Figure& a, const Figure& b) {
  return (a.summary && b.summary && a.summary != b.summary) || needs_its_median(a, b) ||
         needs_its_median(b, a);
}

bool cover_different_steps(const Figure& a, const Figure& b) {
  return a.scope != b.scope && a.scope != measure::kSampled && b.scope != measure::kSampled;
}

std::string why_incomparable(const Figure& base, const Figure& candidate) {
  if (!base.value && !candidate.value) return "neither side has a value";
  if (!base.value || !std::isfinite(*base.value)) return "the base has no value";
  if (!candidate.value) return "the new side has no value";
  if (!measure::have_same_source(base, candidate)) {
    return fmt::format("the sources differ: {} and {}", measure::describe_source(base.source),
                       measure::describe_source(candidate.source));
  }
  if (base.unit != candidate.unit)
    return fmt::format("the units differ: '{}' and '{}'", base.unit, candidate.unit);
  if (cover_different_steps(base, candidate)) {
    const auto steps = [](const Figure& it) { return it.scope.empty() ? "all steps" : it.scope; };
    return fmt::format("the base covers {}, and the new side {}", steps(base), steps(candidate));
  }
  if (base.scope != candidate.scope)
    return "one side is sampled from the device, and the other read from the log";
  if (have_different_summaries(base, candidate)) {
    return fmt::format("the summaries differ: {} and {}",
                       detail::name_of(base.summary.value_or(Summary::median)),
                       detail::name_of(candidate.summary.value_or(Summary::median)));
  }
  return {};
}

std::optional<Better> direction_of(const Figure& base, const Figure& candidate) {
  return candidate.better ? candidate.better : base.better;
}

int count_runs(const CaseResult* result, const std::string& metric) {
  return result == nullptr ? 0 : static_cast<int>(run_values(*result, metric).size());
}

/// Judges a gate on a run's figure. A figure that the base only sampled from the device may be
/// absent from the new side without making the case `missing`.
GateResult judge_summary(const Pair& pair, const Gate& gate, const TestContext& context) {
  const Figure base = figure_of(pair.base, gate.metric);
  const Figure candidate = figure_of(pair.candidate, gate.metric);
  MetricChange change = judge_figure(base, candidate, gate);
  change.base_runs = count_runs(pair.base, gate.metric);
  change.candidate_runs = count_runs(pair.candidate, gate.metric);
  const auto noise = context.noise.find(gate.metric);
  if (noise != context.noise.end() && change.base_runs > 0 && change.candidate_runs > 0) {
    judge_with_noise(change, gate.two_sided ? std::nullopt : direction_of(base, candidate),
                     noise->second, context.alpha);
  }
  const bool has_both = base.value && candidate.value;
  const bool has_no_logged_value = !candidate.value || candidate.scope == measure::kSampled;
  return {.change = std::move(change),
          .is_missing = base.value && base.scope != measure::kSampled && has_no_logged_value,
          .is_incomparable = has_both && (base.unit != candidate.unit ||
                                          !measure::have_same_source(base, candidate) ||
                                          cover_different_steps(base, candidate) ||
                                          have_different_summaries(base, candidate))};
}

/// Returns a series for each usable run, which is empty if the run lacks it. A baseline stores only
/// its first run's series, so its other runs are skipped.
std::vector<const Curve*> curves_of(const CaseResult* result, const std::string& metric) {
  static const Curve empty;
  std::vector<const Curve*> curves;
  for (std::size_t i = 0; result != nullptr && i < result->runs.size(); ++i) {
    const RunResult& run = result->runs[i];
    const auto found = run.curves.find(metric);
    if (!measure::is_usable(run)) continue;
    if (found != run.curves.end()) {
      curves.push_back(&found->second);
    } else if (!run.directory.empty()) {
      curves.push_back(&empty);
    }
  }
  return curves;
}

const Curve* first_curve(const CaseResult* result, const std::string& metric) {
  for (const Curve* curve : curves_of(result, metric)) {
    if (!curve->values.empty()) return curve;
  }
  return nullptr;
}

void record_findings(const CurveFindings& found, GateResult& judged) {
  MetricChange& change = judged.change;
  change.first_difference = found.first;
  change.worst_difference = found.worst;
  judged.is_missing = !found.misalignment.empty();
  change.note = judged.is_missing || found.first ? found.misalignment : found.caveat;
  change.verdict = found.first         ? Verdict::worse
                   : judged.is_missing ? Verdict::unchecked
                                       : Verdict::same;
}

/// Judges a gate on every step. Each new run is compared with the base's first run, and the first
/// difference is recorded. With repeated runs, that verdict is then tested against the noise.
GateResult judge_curves(const Pair& pair, Gate gate, const TestContext& context) {
  const Figure before = figure_of(pair.base, gate.metric);
  const Figure after = figure_of(pair.candidate, gate.metric);
  const Curve* base = first_curve(pair.base, gate.metric);
  GateResult judged{
      {.base = before.value, .candidate = after.value, .margin = gate.margin, .unit = after.unit}};
  MetricChange& change = judged.change;
  if (base != nullptr && !change.base) change.base = base->values.back();
  if (before.value && after.value && *before.value != 0)
    change.change = *after.value / *before.value - 1;
  if (base == nullptr || first_curve(pair.candidate, gate.metric) == nullptr) {
    change.note = base == nullptr ? "the base has no series" : "the new side has no series";
    judged.is_missing = base != nullptr;
    return judged;
  }
  const std::optional<Better> better = direction_of(before, after);
  gate.slack = slack_for(before, after, gate);
  RepeatedCurves runs{curves_of(pair.base, gate.metric), curves_of(pair.candidate, gate.metric)};
  std::erase_if(runs.base, [&](const Curve* curve) {
    return curve->values.size() != base->values.size() || curve->steps != base->steps;
  });
  change.base_runs = static_cast<int>(runs.base.size());
  change.candidate_runs = static_cast<int>(runs.candidate.size());
  runs.is_paired = context.is_in_rounds && runs.base.size() == pair.base->runs.size() &&
                   runs.base.size() == runs.candidate.size();
  for (const Curve* curve : runs.candidate) {
    const CurveFindings found = compare_curves(*base, *curve, gate, better);
    if (!change.first_difference || !found.misalignment.empty()) record_findings(found, judged);
    if (judged.is_missing) return judged;
  }
  judge_curves_with_noise(change, runs, gate, better, context.alpha);
  change.large = change.verdict != Verdict::same && judge_figure(before, after, gate).large;
  return judged;
}

/// Returns whether the slack of the metric's figures is the error of their measurement.
bool has_error_as_slack(const Gate& gate) {
  return gate.metric == measure::kWallTime || gate.metric == measure::kFinalEvaluationTime ||
         gate.metric == measure::kStepTime || measure::sustained_source(gate.metric);
}

void use_median(Figure& figure) {
  if (!figure.median) return;
  figure.value = std::exchange(figure.median, std::nullopt);
  figure.summary = Summary::median;
}

}  // namespace

Figure figure_of(const CaseResult* result, const std::string& metric) {
  return result != nullptr && result->metrics.contains(metric) ? result->metrics.at(metric)
                                                               : Figure();
}

bool has_series(const CaseResult* result, const std::string& metric) {
  return first_curve(result, metric) != nullptr;
}

/// A training loss near 0 has a slack of its own, which applies unless the user set the gate. The
/// new side's slack is capped, because a diverging loss would widen it.
double slack_for(const Figure& base, const Figure& candidate, const Gate& gate) {
  if (has_error_as_slack(gate)) return std::max({gate.slack, base.slack, candidate.slack});
  if (gate.required || gate.margin == 0) return gate.slack;
  return std::max({gate.slack, base.slack, std::min(candidate.slack, measure::kLeastLossSlack)});
}

MetricChange judge_figure(const Figure& base, const Figure& candidate, const Gate& gate) {
  MetricChange judged{.base = base.value,
                      .candidate = candidate.value,
                      .margin = gate.margin,
                      .unit = candidate.value ? candidate.unit : base.unit,
                      .note = why_incomparable(base, candidate)};
  if (!judged.note.empty()) return judged;

  const double slack = slack_for(base, candidate, gate);
  if (slack > 0 && *base.value != 0)
    judged.margin = std::max(gate.margin, slack / std::abs(*base.value));
  const double rise = *candidate.value - *base.value;
  judged.change = rise == 0 ? 0 : *candidate.value / *base.value - 1;
  if (std::abs(*judged.change) <= judged.margin + kRounding || std::abs(rise) <= slack) {
    judged.verdict = Verdict::same;
    if (slack > gate.slack && !has_error_as_slack(gate) && std::abs(*judged.change) > gate.margin)
      judged.note = fmt::format("it stays around 0, so it may differ by up to {:.2g}", slack);
    return judged;
  }
  const bool improved = std::isfinite(rise) && direction_of(base, candidate) ==
                                                   (rise > 0 ? Better::higher : Better::lower);
  judged.verdict = improved && !gate.two_sided ? Verdict::better : Verdict::worse;
  judged.large = judged.verdict == Verdict::worse && std::abs(*judged.change) > kLargeChange;
  return judged;
}

GateResult judge_gate(const Pair& pair, const Gate& gate, const TestContext& context) {
  if (!gate.suspended.empty()) {
    MetricChange change = judge_summary(pair, gate, context).change;
    change.verdict = Verdict::unchecked;
    change.large = false;
    change.note = gate.suspended;
    return {change};
  }
  const bool has_one_source = measure::have_same_source(figure_of(pair.base, gate.metric),
                                                        figure_of(pair.candidate, gate.metric));
  GateResult judged = gate.every_step && has_one_source ? judge_curves(pair, gate, context)
                                                        : judge_summary(pair, gate, context);
  MetricChange& change = judged.change;
  if (context.is_too_early && change.verdict != Verdict::unchecked &&
      !is_clear_regression(change)) {
    change.verdict = Verdict::unsure;
    change.note = "there are too few runs for a verdict";
  }
  return judged;
}

std::vector<std::string> use_medians_like(const CaseResult& other, CaseResult& own) {
  std::vector<std::string> names;
  for (auto& [name, figure] : own.metrics) {
    if (!other.metrics.contains(name) || !needs_its_median(figure, other.metrics.at(name)))
      continue;
    names.push_back(name);
    use_median(figure);
    for (RunResult& run : own.runs) {
      if (run.metrics.contains(name)) use_median(run.metrics.at(name));
    }
  }
  return names;
}

}  // namespace runbench::comparison
