// Applies one gate to the two sides of a case.
#pragma once

#include <string>
#include <vector>

#include "compare/pairing.hpp"
#include "compare/statistics/inference.hpp"
#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

/// Returns a figure with no value if the case or its metric is absent.
Figure figure_of(const CaseResult* result, const std::string& metric);

/// Returns whether a usable run of the case has a series of that metric.
bool has_series(const CaseResult* result, const std::string& metric);

/// Returns the absolute difference that passes whatever the margin.
double slack_for(const Figure& base, const Figure& candidate, const Gate& gate);

/// Judges two figures by the gate's margin alone, without regard to noise.
MetricChange judge_figure(const Figure& base, const Figure& candidate, const Gate& gate);

struct GateResult {
  MetricChange change;
  bool is_missing = false;       ///< The new side lacks the metric, or part of its series.
  bool is_incomparable = false;  ///< The sides have different sources, units or summaries.
};

/// Judges the gate's figure, or each step of its series, against the margin and the noise.
GateResult judge_gate(const Pair& pair, const Gate& gate, const TestContext& context);

/// Replaces the figures of `own` and its runs by their medians wherever `other` has only a median,
/// as release 0.1 stored by default. Returns the names of those metrics.
std::vector<std::string> use_medians_like(const CaseResult& other, CaseResult& own);

}  // namespace runbench::comparison
