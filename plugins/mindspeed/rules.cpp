#include "rules.hpp"

#include <algorithm>
#include <cmath>

#include "names.hpp"

namespace runbench::mindspeed {
namespace {

Gate on_every_step(const char* metric, double margin) {
  return {.metric = metric, .margin = margin, .two_sided = true, .every_step = true};
}

/// Returns whether the log or the baseline has the metric. Sampled figures do not count.
bool has_series(const CaseResult& result, const std::string& metric) {
  return std::ranges::any_of(result.runs, [&](const RunResult& run) {
    return run.curves.contains(metric) ||
           (value_of(run.metrics, metric) && run.metrics.at(metric).scope.empty());
  });
}

/// Returns the rounding error of the base's norms. By default the log prints a norm with three
/// decimals, which is a large relative error for a small norm.
double rounding_of_norms(const CaseResult& base, const std::string& metric) {
  const auto is_rounded = [](double norm) {
    return std::abs(norm * 1000 - std::round(norm * 1000)) < 1e-6;
  };
  const bool all_are = std::ranges::all_of(base.runs, [&](const RunResult& run) {
    return run.curves.contains(metric) &&
           std::ranges::all_of(run.curves.at(metric).values, is_rounded);
  });
  return all_are ? 0.0005 : 0;
}

bool ran_deterministically(const CaseResult& result) {
  return std::ranges::any_of(result.runs, [](const RunResult& run) {
    const auto fact = run.facts.find(kDeterministic);
    return fact != run.facts.end() && fact->second == "true";
  });
}

}  // namespace

std::vector<Gate> st_gates() {
  return {on_every_step(kLoss, 0.02),
          on_every_step(kGradNorm, 0.1),
          {.metric = kStepTime, .margin = 0.05},
          {.metric = kThroughput, .margin = 0.05},
          {.metric = kAllocated, .margin = 0.1, .every_step = true},
          {.metric = kMaxAllocated, .margin = 0.1, .every_step = true},
          {.metric = kPeakMemory, .margin = 0.1}};
}

std::vector<Gate> gates_under(std::string_view rules, std::vector<Gate> own, const CaseResult& base,
                              bool is_baseline_file) {
  if (rules == "mindspore") return {on_every_step(kLoss, 0.02)};
  if (rules == "exact")
    own = {on_every_step(kLoss, 0), on_every_step(kGradNorm, 0), on_every_step(kParamsNorm, 0)};
  std::erase_if(own, [&](const Gate& gate) {
    const bool is_redundant = (gate.metric == kThroughput && has_series(base, kStepTime)) ||
                              (gate.metric == kPeakMemory && has_series(base, kMaxAllocated));
    // A baseline file may omit the timing to turn that check off, but a log may not.
    const bool is_mandatory =
        gate.metric == kLoss || gate.required ||
        (gate.metric == kStepTime && !is_baseline_file && !has_series(base, kThroughput));
    return (is_redundant && !gate.required) || (!is_mandatory && !has_series(base, gate.metric));
  });
  for (Gate& gate : own) {
    if (gate.metric == kGradNorm || gate.metric == kParamsNorm)
      gate.slack = rounding_of_norms(base, gate.metric);
  }
  return own;
}

void suspend_timings_across_modes(CaseResult& base, const CaseResult& candidate) {
  if (ran_deterministically(base) == ran_deterministically(candidate)) return;
  for (Gate& gate : base.gates) {
    if (gate.metric != kStepTime && gate.metric != kThroughput) continue;
    gate.suspended = ran_deterministically(candidate)
                         ? "deterministic mode is slower, and the baseline does not record it; "
                           "use --no-deterministic to check timings"
                         : "only the baseline ran in deterministic mode, which is slower; record "
                           "one with --no-deterministic, or use --deterministic";
  }
}

}  // namespace runbench::mindspeed
