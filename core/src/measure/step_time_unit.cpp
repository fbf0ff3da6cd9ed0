#include "measure/step_time_unit.hpp"

#include <fmt/format.h>

#include <string>
#include <vector>

#include "measure/log_reader.hpp"
#include "measure/metrics.hpp"
#include "measure/sources.hpp"
#include "measure/speed.hpp"
#include "runbench/plugin/parsing/numbers.hpp"

namespace runbench::measure {
namespace {

constexpr double kSecondsInAMillisecond = 1e-3;

/// This is about the square root of 1000.
constexpr double kHalfway = 30;

/// Returns the factor that corrects a time which was read as seconds.
std::optional<double> unit_factor(const Findings& findings, std::optional<double> wall_seconds) {
  std::optional<double> total;
  if (const auto fact = findings.facts.find(kUnitlessTotalFact); fact != findings.facts.end())
    total = scan::plain_number(fact->second).value_or(Number()).value;
  // The log may count samples, or rounds of many steps. So one step and the total must both be
  // far longer than the probe's.
  if (const auto by_probe = value_of(findings.figures, probe_name(kStepTime))) {
    const double probes_total = *by_probe / 1000 * static_cast<double>(findings.steps);
    const bool has_longer_steps = value_of(findings.figures, kEpochTime) ||
                                  value_of(findings.figures, kStepTime) > kHalfway * *by_probe;
    return has_longer_steps && (!total || *total > kHalfway * probes_total) ? kSecondsInAMillisecond
                                                                            : 1;
  }
  if (!wall_seconds || !total) return std::nullopt;
  // A few ranks that each print their times may add up to more than the wall time.
  const double share = *total / *wall_seconds;
  constexpr double kMostShare = 1.25;
  if (share > kHalfway && share * kSecondsInAMillisecond < kMostShare)
    return kSecondsInAMillisecond;
  // In milliseconds, the steps would take about a thousandth of the run or less.
  return share > 1 / kHalfway && share < kMostShare ? std::optional(1.0) : std::nullopt;
}

}  // namespace

void settle_unit_of_step_time(Findings& findings, std::optional<double> wall_seconds) {
  const std::optional<double> factor = unit_factor(findings, wall_seconds);
  findings.facts.erase(kUnitlessTotalFact);
  const bool is_customary = findings.facts.erase(kCustomarySecondsFact) > 0;
  const auto field = findings.facts.extract(kUnitlessTimeFact);
  if (field.empty() && !(is_customary && factor)) return;
  std::vector<std::string> names{kStepTime, sustained_name(kStepTime), "first_step_time"};
  if (value_of(findings.figures, kEpochTime)) names = {kEpochTime, sustained_name(kEpochTime)};
  for (const std::string& name : names) {
    const auto figure = findings.figures.find(name);
    if (figure == findings.figures.end() || figure->second.source == kFromProbe) continue;
    if (!factor) {
      findings.figures.erase(figure);
      findings.curves.erase(name);
      continue;
    }
    if (figure->second.value) *figure->second.value *= *factor;
    if (const auto curve = findings.curves.find(name); curve != findings.curves.end())
      for (double& value : curve->second.values) value *= *factor;
  }
  if (factor) return;
  findings.facts["unread_speed"] = "yes";
  findings.warnings.push_back(fmt::format(
      "'{}' has no unit, so it gives no step time; add --field step_time.unit=s or --field "
      "step_time.unit=ms",
      field.mapped()));
}

}  // namespace runbench::measure
