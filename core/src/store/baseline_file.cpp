#include "store/baseline_file.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "measure/aggregate.hpp"
#include "measure/hardware.hpp"
#include "measure/metrics.hpp"
#include "measure/planned_rates.hpp"
#include "measure/sources.hpp"
#include "measure/speed.hpp"
#include "runbench/compare.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "store/run_details.hpp"
#include "store/stored_document.hpp"
#include "suite/gates.hpp"

namespace runbench::store {
namespace {

constexpr const char* kSustainedRatios = "sustained_ratios";
constexpr const char* kMedianRatios = "median_ratios";

/// Stores each run's value with the mean, since the spread of the runs gives the case's noise. The
/// runs' sustained speeds and medians are ratios to those values, so they follow an edited mean.
Value baseline_figure(const CaseResult& result, const std::string& name) {
  const Figure& figure = result.metrics.at(name);
  Value entry = Value::Map{
      {"value", *figure.value}, {"unit", figure.unit}, {"better", detail::encode(figure.better)}};
  if (!figure.scope.empty()) entry.set("scope", figure.scope);
  if (!figure.source.empty()) entry.set("source", figure.source);
  if (figure.summary) entry.set("summary", detail::encode(figure.summary));
  if (figure.slack > 0) entry.set("slack", figure.slack);

  const bool any_ok = std::ranges::count(result.runs, Status::ok, &RunResult::status) > 0;
  std::vector<double> values;
  std::map<std::string, std::vector<double>> ratios;
  for (const RunResult& run : result.runs) {
    const auto value = value_of(run.metrics, name);
    if (!value || (any_ok ? run.status != Status::ok : !measure::is_usable(run))) continue;
    values.push_back(*value);
    for (const auto& [key, other] :
         {std::pair(kSustainedRatios, value_of(run.metrics, measure::sustained_name(name))),
          std::pair(kMedianRatios, run.metrics.at(name).median)}) {
      if (other && std::isfinite(*other / *value)) ratios[key].push_back(*other / *value);
    }
  }
  if (values.size() > 1) entry.set("runs", detail::encode(values));
  for (const auto& [key, list] : ratios) {
    if (list.size() == values.size()) entry.set(key, detail::encode(list));
  }
  return entry;
}

/// Returns null for a case that has no figures and did not fail.
Value baseline_case(const CaseResult& result, std::vector<std::string> metrics) {
  if (value_of(result.metrics, measure::kTrainerRuntime))
    metrics.insert(metrics.end(),
                   {measure::kTrainerRuntime, measure::kEpoch, measure::kPlannedThroughput});
  Value figures = Value::Map();
  for (const std::string& name : metrics) {
    if (value_of(result.metrics, name)) figures.set(name, baseline_figure(result, name));
  }
  if (figures.map().empty() && !measure::counts_as_failed(result)) return {};
  const Status status = figures.map().empty() ? Status::failed : Status::ok;
  Value entry = Value::Map{{"id", result.id},
                           {"params", result.params},
                           {"status", detail::name_of(status)},
                           {"metrics", figures},
                           {"settings", result.settings}};
  const auto passed = std::ranges::find_if(result.runs, measure::is_usable);
  if (passed != result.runs.end() && passed->steps > 0) entry.set("steps", passed->steps);
  if (passed != result.runs.end() && !passed->curves.empty())
    entry.set("curves", detail::encode(passed->curves));
  if (const auto facts = measure::facts_of(result); !facts.empty())
    entry.set("facts", detail::encode(facts));
  if (!result.gates.empty()) entry.set("gates", detail::encode(result.gates));
  return entry;
}

std::vector<std::string> metrics_in_baseline(const Value& cases) {
  std::set<std::string> names;
  for (const Value& entry : cases.list()) {
    for (const char* kind : {"metrics", "curves"}) {
      for (const auto& [name, content] : entry[kind].map()) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

void add_derived_figures(const std::string& name, const std::vector<double>& sustained_ratios,
                         const std::vector<double>& median_ratios, std::vector<RunResult>& runs) {
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const auto value = value_of(runs[i].metrics, name);
    if (!value) continue;
    Figure& figure = runs[i].metrics.at(name);
    if (i < median_ratios.size()) figure.median = *value * median_ratios[i];
    if (i < sustained_ratios.size()) {
      runs[i].metrics.try_emplace(measure::sustained_name(name),
                                  Figure{.value = *value * sustained_ratios[i],
                                         .unit = figure.unit,
                                         .better = figure.better,
                                         .source = figure.source});
    }
  }
}

/// A stored case has the keys of a run. The values under `runs` give only the spread. They are
/// shifted so that their mean is `value`, which the user may have edited.
std::vector<RunResult> runs_in_baseline(const Value& entry) {
  std::vector<RunResult> runs{decode_document<RunResult>(entry)};
  const Figures means = runs.front().metrics;
  for (const auto& [name, mean] : means) {
    const Value& stored = entry["metrics"][name];
    const auto list = [&](const char* key) {
      return decode_document<std::vector<double>>(Value(stored[key]).at(entry.where()));
    };
    const std::vector<double> values = list("runs");
    if (!mean.value) continue;
    double shift = 0;
    for (const double value : values)
      shift += (*mean.value - value) / static_cast<double>(values.size());
    runs.resize(std::max(runs.size(), values.size()), {.status = runs.front().status});
    for (std::size_t i = 0; i < values.size(); ++i)
      (runs[i].metrics[name] = mean).value = values[i] + shift;
    add_derived_figures(name, list(kSustainedRatios), list(kMedianRatios), runs);
  }
  return runs;
}

}  // namespace

Results from_baseline(const Value& document) {
  Results results =
      decode_document<Results>(Value(Value::Map{{"plugin", document["plugin"]},
                                                {"provenance", document["provenance"]},
                                                {"cases", document["cases"]}})
                                   .at(document.where()));
  if (results.cases.empty())
    throw Error(document.where(), "the baseline has no cases", "'runbench baseline' writes one");
  results.origin = kBaseline;
  try {
    results.gates = suite::adjusted_gates({}, suite::read_config(document).judging,
                                          metrics_in_baseline(document["cases"]));
  } catch (const Error& error) {
    throw Error(document.where(), error.what(), error.hint());
  }
  for (Gate& gate : results.gates) {
    gate.required = false;  // The file lists its default gates too.
    results.columns.push_back(gate.metric);
  }
  for (std::size_t i = 0; i < results.cases.size(); ++i)
    results.cases[i].runs =
        runs_in_baseline(Value(document["cases"].list()[i]).at(document.where()));
  measure::aggregate(results);
  return results;
}

}  // namespace runbench::store

namespace runbench {

std::string baseline(Results results, Registry& registry) {
  results.gates = suite::settled_gates(results);
  store::add_curves(results, suite::curves_for(results.gates), loader::catalog_of(registry));
  std::vector<std::string> metrics = results.columns;
  metrics.insert(metrics.end(), {measure::kPauseTime, measure::kPauseShare, measure::kStepRate,
                                 measure::kUncountedSteps});
  for (const Gate& gate : results.gates)
    metrics.insert(metrics.end(), {gate.metric, measure::probe_name(gate.metric)});
  Value::List cases;
  for (const CaseResult& result : results.cases) {
    if (Value entry = store::baseline_case(result, metrics); !entry.is_null())
      cases.push_back(std::move(entry));
  }
  const std::vector<std::string> held = store::metrics_in_baseline(cases);
  if (held.empty()) throw Error("no case has a figure to store in a baseline");
  std::erase_if(results.gates,
                [&](const Gate& gate) { return std::ranges::count(held, gate.metric) == 0; });
  return store::versioned_json(Value::Map{{"kind", store::kBaseline},
                                          {"plugin", results.plugin},
                                          {"gates", suite::gates_document(results.gates)},
                                          {"cases", std::move(cases)},
                                          {"provenance", results.provenance}});
}

}  // namespace runbench
