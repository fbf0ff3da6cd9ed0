#include "measure/step_time_unit.hpp"

#include <fmt/format.h>

#include <array>
#include <string>

#include "measure/log_reader.hpp"
#include "measure/metrics.hpp"
#include "measure/sources.hpp"
#include "measure/speed.hpp"
#include "runbench/plugin/parsing/numbers.hpp"

namespace runbench::measure {
namespace {

constexpr double kSecondsInAMillisecond = 1e-3;

/// Returns the factor that corrects a step time which was read as seconds.
std::optional<double> unit_factor(const Findings& findings, std::optional<double> wall_seconds) {
  const double own = value_of(findings.figures, kStepTime).value_or(0);
  if (const auto by_probe = value_of(findings.figures, probe_name(kStepTime))) {
    constexpr double kHalfway = 30;  // This is about the square root of 1000.
    return own > kHalfway * *by_probe ? kSecondsInAMillisecond : 1;
  }
  const auto steps = findings.facts.find(kUnitlessStepsFact);
  if (!wall_seconds || steps == findings.facts.end()) return std::nullopt;
  const double share =
      own / 1000 * scan::plain_number(steps->second).value_or(Number()).value / *wall_seconds;
  constexpr double kMostShare = 2;
  if (share > kMostShare && share * kSecondsInAMillisecond < kMostShare)
    return kSecondsInAMillisecond;
  // Start-up alone may take as long as a few steps would in seconds.
  return share > 1 / kMostShare && share <= 1 ? std::optional(1.0) : std::nullopt;
}

}  // namespace

void settle_unit_of_step_time(Findings& findings, std::optional<double> wall_seconds) {
  const std::optional<double> factor = unit_factor(findings, wall_seconds);
  findings.facts.erase(kUnitlessStepsFact);
  const auto field = findings.facts.extract(kUnitlessTimeFact);
  if (field.empty()) return;
  const std::array<std::string, 3> names{kStepTime, sustained_name(kStepTime), "first_step_time"};
  for (const std::string& name : names) {
    const auto figure = findings.figures.find(name);
    if (figure == findings.figures.end()) continue;
    if (!factor) {
      findings.figures.erase(figure);
    } else if (figure->second.value && figure->second.source != kFromProbe) {
      *figure->second.value *= *factor;
    }
  }
  if (const auto curve = findings.curves.find(kStepTime); factor && curve != findings.curves.end())
    for (double& value : curve->second.values) value *= *factor;
  if (factor) return;
  findings.curves.erase(kStepTime);
  findings.facts["unread_speed"] = "yes";
  findings.warnings.push_back(fmt::format(
      "'{}' has no unit, so it gives no step time; add --field step_time.unit=s or --field "
      "step_time.unit=ms",
      field.mapped()));
}

}  // namespace runbench::measure
