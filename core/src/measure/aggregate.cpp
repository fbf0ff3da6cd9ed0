#include "measure/aggregate.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "formats/tree.hpp"
#include "measure/hardware.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "runbench/plugin/parsing/units.hpp"

namespace runbench::measure {
namespace {

Status status_of(const std::vector<RunResult>& runs) {
  const auto count = [&](Status status) {
    return static_cast<std::size_t>(std::ranges::count(runs, status, &RunResult::status));
  };
  for (const Status status : {Status::pending, Status::ok, Status::skipped}) {
    if (count(status) == runs.size()) return status;
  }
  return count(Status::failed) > 0 ? Status::failed : Status::incomplete;
}

void add_to_mean(std::optional<double>& mean, double value, int count) {
  mean = mean ? *mean + (value - *mean) / count : value;
}

/// A rate of steps converts to a time too, but that would turn the better direction around.
bool are_proportional(const std::string& from, const std::string& to) {
  const auto one = scan::convert({1}, from, to);
  return one && scan::convert({2}, from, to)->value > one->value;
}

/// Converts the figure to the unit if both are units of time, or both are units of memory.
void convert_figure(Figure& figure, const std::string& unit) {
  if (figure.unit == unit || !are_proportional(figure.unit, unit)) return;
  for (std::optional<double>* value : {&figure.value, &figure.median}) {
    if (*value) *value = scan::convert({**value}, figure.unit, unit)->value;
  }
  figure.unit = unit;
}

/// One run may print `995ms` and the next `1.00s`. Each figure takes the unit of the first.
void unify_units(std::vector<RunResult>& runs) {
  std::map<std::string, std::string> units;
  for (RunResult& run : runs) {
    for (auto& [name, figure] : run.metrics) {
      if (figure.value) convert_figure(figure, units.try_emplace(name, figure.unit).first->second);
    }
  }
}

/// Averages the runs that passed or, if none did, the incomplete runs that show no error.
Figures means_of(const std::vector<RunResult>& runs) {
  const bool any_ok = std::ranges::count(runs, Status::ok, &RunResult::status) > 0;
  Figures means;
  std::map<std::string, int> counts;
  for (const RunResult& run : runs) {
    const bool is_included = any_ok ? run.status == Status::ok : is_usable(run);
    for (const auto& [name, figure] : run.metrics) {
      Figure& mean =
          means.emplace(name, Figure{std::nullopt, figure.unit, figure.better}).first->second;
      if (!is_included || !figure.value || (mean.value && mean.scope != figure.scope)) continue;
      if (mean.value && (mean.unit != figure.unit || mean.source != figure.source)) continue;
      const int count = ++counts[name];
      mean.unit = figure.unit;
      mean.scope = figure.scope;
      mean.source = figure.source;
      if (figure.summary) mean.summary = figure.summary;
      mean.slack = std::max(mean.slack, figure.slack);
      add_to_mean(mean.value, *figure.value, count);
      if (figure.median) add_to_mean(mean.median, *figure.median, count);
    }
  }
  return means;
}

/// Returns a key that is the same for cases that differ only along the axis.
std::string peers_key(const CaseResult& result, const std::string& axis) {
  Value others = result.params;
  others.erase(axis);
  return detail::to_wire(others);
}

/// Returns whether a log reports another value for the axis than the one in its case's name.
bool contradicts_its_name(const CaseResult& result, const std::string& axis) {
  return std::ranges::any_of(result.runs, [&](const RunResult& run) {
    const auto fact = run.facts.find(axis);
    return fact != run.facts.end() && !formats::same_scalar(result.params[axis], fact->second);
  });
}

void add_ratio(const Ratio& ratio, std::vector<CaseResult>& cases) {
  const auto has_figure = [&](const CaseResult& result) {
    return result.status == Status::ok && value_of(result.metrics, ratio.metric) &&
           result.params[ratio.axis].is_scalar() && !contradicts_its_name(result, ratio.axis);
  };
  std::map<std::string, const CaseResult*> references;
  for (const CaseResult& result : cases) {
    if (has_figure(result) && formats::same_scalar(result.params[ratio.axis], ratio.reference)) {
      references.emplace(peers_key(result, ratio.axis), &result);
    }
  }
  const auto is_off_reference = [&](const CaseResult& result) {
    return !formats::same_scalar(result.params[ratio.axis], ratio.reference);
  };
  if (std::ranges::none_of(cases, is_off_reference)) return;

  for (CaseResult& result : cases) {
    const auto reference =
        has_figure(result) ? references.find(peers_key(result, ratio.axis)) : references.end();
    if (reference == references.end() || unlike_hardware(result, *reference->second)) continue;
    double value = *value_of(result.metrics, ratio.metric) /
                   *value_of(reference->second->metrics, ratio.metric);
    if (ratio.per_unit)
      value *= Value(ratio.reference).if_number().value_or(NAN) /
               result.params[ratio.axis].if_number().value_or(NAN);
    if (std::isfinite(value)) result.ratios[ratio.name] = value;
  }
}

}  // namespace

bool is_usable(const RunResult& run) {
  return run.status == Status::ok || (run.status == Status::incomplete && !run.failure);
}

bool counts_as_failed(const CaseResult& result) {
  return result.status == Status::failed || result.status == Status::skipped;
}

void match_units(CaseResult& base, const CaseResult& candidate) {
  for (const auto& [name, wanted] : candidate.metrics) {
    const auto found = base.metrics.find(name);
    if (found == base.metrics.end() || !wanted.value || !scan::is_convertible(wanted.unit))
      continue;
    const auto adjust = [&unit = wanted.unit](Figure& figure) {
      if (figure.unit.empty() && !figure.summary) figure.unit = unit;
      convert_figure(figure, unit);
    };
    adjust(found->second);
    for (RunResult& run : base.runs) {
      if (!run.metrics.contains(name)) continue;
      Figure& figure = run.metrics.at(name);
      if (run.curves.contains(name) && are_proportional(figure.unit, wanted.unit)) {
        for (double& value : run.curves.at(name).values)
          value = scan::convert({value}, figure.unit, wanted.unit)->value;
      }
      adjust(figure);
    }
  }
}

void aggregate(Results& results) {
  for (CaseResult& result : results.cases) {
    result.status = status_of(result.runs);
    unify_units(result.runs);
    result.metrics = means_of(result.runs);
    result.ratios.clear();
  }
  for (const Ratio& ratio : results.ratios) add_ratio(ratio, results.cases);
}

}  // namespace runbench::measure
