#include "measure/suspension.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/text.hpp"
#include "formats/units.hpp"
#include "measure/metrics.hpp"
#include "measure/speed.hpp"

namespace runbench::measure {
namespace {

/// Of the run's time. It is a quarter of the default margin.
constexpr double kNegligibleShare = 0.005;

/// A suspension makes one step slow, which leaves a median of several steps as it was.
bool includes_suspension(const std::string& name, const Figure& figure, const RunResult& run) {
  if (name == kWallTime || name == kCpuTime) return false;
  if (const auto source = sustained_source(name); source && run.metrics.contains(*source)) {
    // If the two agree, the suspension fell outside the steps that the job timed.
    const Figure& published = run.metrics.at(*source);
    return published.summary != Summary::median ||
           std::abs(figure.value.value_or(0) / published.value.value_or(0) - 1) > kNegligibleShare;
  }
  const bool is_speed = has_sustained_speed({name, figure.unit, {}, Summary::mean});
  return is_speed && (figure.summary != Summary::median || run.steps < 2);
}

}  // namespace

void account_for_suspension(const std::vector<system::JobExit>& exits, RunResult& run) {
  double suspended = 0;
  for (const system::JobExit& exit : exits) suspended += exit.suspended_seconds;
  const std::optional<double> elapsed = value_of(run.metrics, kWallTime);
  if (!elapsed) return;
  run.metrics[kWallTime].value = std::max(*elapsed - suspended, 0.0);
  if (suspended <= *elapsed * kNegligibleShare) return;

  std::vector<std::string> removed;
  for (auto& [name, figure] : run.metrics) {
    if (!figure.value || !includes_suspension(name, figure, run)) continue;
    figure.value = figure.median = std::nullopt;
    removed.push_back(name);
  }
  std::string warning =
      fmt::format("the job was suspended for {}", formats::format_duration(suspended));
  if (!removed.empty()) warning += ", so this run gives no " + formats::join(removed, ", ");
  run.warnings.push_back(std::move(warning));
}

}  // namespace runbench::measure
