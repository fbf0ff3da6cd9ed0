#include "measure/planned_rates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "measure/aggregate.hpp"
#include "measure/log_reader.hpp"
#include "measure/metrics.hpp"
#include "measure/sources.hpp"
#include "measure/speed.hpp"

namespace runbench::measure {
namespace {

constexpr const char* kTrainerStepRate = "train_steps_per_second";
constexpr const char* kKeepTheBar =
    "keep the Trainer's progress bar in the log (2>&1), or read its trainer_state.json";

bool is_planned_rate(const std::string& full_name, const Figure& figure) {
  constexpr std::string_view kCountedRateUnit = "tokens/s";  // The records of steps give this rate.
  const std::string name = sustained_source(full_name).value_or(full_name);
  const bool is_speed = name == kThroughput || name == kStepTime ||
                        (name.starts_with("train_") && name.ends_with("_per_second"));
  return is_speed && figure.value && figure.unit != kCountedRateUnit && figure.source != kFromProbe;
}

void withhold_rates(RunResult& run, std::string_view reason) {
  if (const auto rate = run.metrics.find(kThroughput);
      rate != run.metrics.end() && is_planned_rate(rate->first, rate->second)) {
    run.metrics[kPlannedThroughput] = rate->second;
    run.metrics[kPlannedThroughput].better.reset();
  }
  for (auto& [name, figure] : run.metrics) {
    if (is_planned_rate(name, figure)) figure.value = figure.median = std::nullopt;
  }
  run.facts[kPlannedRatesFact] = "withheld";
  run.warnings.push_back(fmt::format(
      "the Trainer's rates were left out, because they count all planned steps, but {}; {}", reason,
      kKeepTheBar));
}

bool is_plan_unconfirmed(const RunResult& run) {
  const auto fact = run.facts.find(kPlannedRatesFact);
  return fact != run.facts.end() && fact->second == kPlanUnconfirmed;
}

/// What a Trainer planned, which is its rates times its time, and how far it got. A figure that the
/// run lacks is NaN.
struct Work {
  double planned_samples;
  double planned_steps;
  double epochs;
  double records;
};

Work work_of(const RunResult& run) {
  const auto figure = [&](const char* name) { return value_of(run.metrics, name).value_or(NAN); };
  double sample_rate = figure("train_samples_per_second");
  // A baseline may have only the throughput.
  if (const auto rate = run.metrics.find(kThroughput);
      std::isnan(sample_rate) && rate != run.metrics.end() && rate->second.unit == "samples/s")
    sample_rate = figure(kThroughput);
  return {.planned_samples = sample_rate * figure(kTrainerRuntime),
          .planned_steps = figure(kTrainerStepRate) * figure(kTrainerRuntime),
          .epochs = figure(kEpoch),
          .records = static_cast<double>(run.steps)};
}

/// A run that has fewer epochs for its planned samples either stopped early or had more data. Only
/// a stop also leaves it with fewer records for its planned steps, in the same proportion.
bool is_behind(const Work& run, const Work& other) {
  constexpr double kAlmostAll = 0.98;
  const double samples = run.planned_samples / other.planned_samples;
  const double share = run.epochs / other.epochs / samples;
  if (!(share < kAlmostAll)) return false;
  // Without records, or with one for each epoch, only a plan of the same size suggests a stop.
  if (other.records == 0 || (run.records == run.epochs && other.records == other.epochs))
    return std::abs(samples - 1) < 1 - kAlmostAll && run.records <= other.records;
  double steps = run.planned_steps / other.planned_steps;
  if (std::isnan(steps)) steps = samples;  // A baseline has no rate of steps.
  const double most = (run.records + 1) / other.records / steps;
  const double least = run.records / (other.records + 1) / steps;
  return most <= 1 && least * kAlmostAll < share && share * kAlmostAll < most;
}

bool withhold_if_behind_any(RunResult& run, std::span<const Work> others) {
  if (!is_plan_unconfirmed(run)) return false;
  const Work work = work_of(run);
  if (std::ranges::none_of(others, [&](const Work& other) { return is_behind(work, other); }))
    return false;
  withhold_rates(run, "another run's epochs and records show a larger share of its plan");
  return true;
}

}  // namespace

void correct_planned_rates(double steps_taken, bool are_timed, Findings& findings) {
  constexpr double kTimeRounding = 0.02;
  const double rate = value_of(findings.figures, kTrainerStepRate).value_or(0);
  const double seconds = value_of(findings.figures, kTrainerRuntime).value_or(0);
  findings.facts.erase(kEarlyStopFact);
  if (findings.facts.contains(kPlannedRatesFact)) findings.facts[kPlannedRatesFact] = "true";
  if (!(steps_taken < (rate - kTrainerRateRounding) * seconds * (1 - kTimeRounding))) return;
  if (findings.facts.erase(kPlannedRatesFact) == 0 && !are_timed) return;
  const double share = steps_taken / (rate * seconds);
  for (auto& [name, figure] : findings.figures) {
    if (!is_planned_rate(name, figure)) continue;
    if (are_timed || sustained_source(name)) {
      figure.value.reset();
    } else {
      *figure.value *= name == kStepTime ? 1 / share : share;
    }
  }
  findings.warnings.push_back(fmt::format(
      "the Trainer's rates assume about {:.0f} steps, but the job took {}, so {}", rate * seconds,
      steps_taken, are_timed ? "the speeds are the probe's" : "they were reduced to match"));
}

void settle_planned_rates(RunResult& run) {
  if (const auto stop = run.facts.extract(kEarlyStopFact))
    return withhold_rates(run, stop.mapped());
  if (is_plan_unconfirmed(run) && run.steps > 1 && value_of(run.metrics, "learning_rate") > 0) {
    run.warnings.push_back(fmt::format(
        "the log does not show that the Trainer took all of its planned steps, as its rates "
        "assume; {}",
        kKeepTheBar));
  }
}

void withhold_if_behind(RunResult& run, const RunResult& other) {
  if (is_usable(other)) withhold_if_behind_any(run, std::array{work_of(other)});
}

bool withhold_unequal_shares(Results& results) {
  std::vector<Work> trainings;
  for (const CaseResult& result : results.cases) {
    for (const RunResult& run : result.runs) {
      if (is_usable(run) && value_of(run.metrics, kTrainerRuntime))
        trainings.push_back(work_of(run));
    }
  }
  bool has_withheld = false;
  for (CaseResult& result : results.cases) {
    for (RunResult& run : result.runs) has_withheld |= withhold_if_behind_any(run, trainings);
  }
  return has_withheld;
}

}  // namespace runbench::measure
