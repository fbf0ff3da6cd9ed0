// Says where a slower case's added time went, from the figures that its runs recorded anyway.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

/// Returns the series of a metric in a run of the new side. It is empty if it is not available.
using SeriesLoader = std::function<Curve(const RunResult& run, const std::string& metric)>;

/// Returns a speed of the case with that verdict: a faster one for `better`, and else a slower one.
std::optional<std::string> speed_with(Verdict verdict, const CaseComparison& judged);

/// A time in ms a step, as the mean of each side's runs.
struct TimeChange {
  double base = 0;
  double candidate = 0;
  bool has_grown = false;  ///< The growth stands out of the noise between runs.

  double growth() const { return candidate - base; }
};

/// Returns nothing unless both sides have a step time.
std::optional<TimeChange> step_time_change(const CaseResult& base, const CaseResult& candidate);
/// Returns the data wait if it has grown, and accounts for a fair part of the added time.
std::optional<TimeChange> added_data_wait(const CaseResult& base, const CaseResult& candidate);

/// Sets `why` of each slower case to at most two sentences. The comparison must hold its sides.
void explain_slowdowns(Comparison& comparison, const SeriesLoader& load_series);

}  // namespace runbench::comparison
