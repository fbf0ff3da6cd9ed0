#include "measure/planned_rates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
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

/// Returns how many times as high one run's rate times its time is. A baseline may have only
/// the throughput.
double ratio_of_work(const char* rate, const RunResult& one, const RunResult& other) {
  const auto work = [&](const RunResult& run, const char* name) {
    return value_of(run.metrics, name).value_or(NAN) *
           value_of(run.metrics, kTrainerRuntime).value_or(NAN);
  };
  const double ratio = work(one, rate) / work(other, rate);
  if (!std::isnan(ratio)) return ratio;
  const auto counts_samples = [](const RunResult& run) {
    return run.metrics.contains(kThroughput) && run.metrics.at(kThroughput).unit == "samples/s";
  };
  return counts_samples(one) && counts_samples(other)
             ? work(one, kThroughput) / work(other, kThroughput)
             : NAN;
}

/// A run that has fewer epochs for its planned samples either stopped early or had more data. Only
/// a stop also leaves it with fewer records for its planned steps, in the same proportion.
bool is_behind(const RunResult& run, const RunResult& other) {
  constexpr double kAlmostAll = 0.98;
  const double epochs = value_of(run.metrics, kEpoch).value_or(NAN);
  const double other_epochs = value_of(other.metrics, kEpoch).value_or(NAN);
  const double samples = ratio_of_work("train_samples_per_second", run, other);
  const double share = epochs / other_epochs / samples;
  if (!(share < kAlmostAll)) return false;
  const auto records = static_cast<double>(run.steps);
  const auto other_records = static_cast<double>(other.steps);
  // Without records, or with one for each epoch, only a plan of the same size suggests a stop.
  if (other_records == 0 || (records == epochs && other_records == other_epochs))
    return std::abs(samples - 1) < 1 - kAlmostAll && records <= other_records;
  const double steps = ratio_of_work(kTrainerStepRate, run, other);
  const double most = (records + 1) / other_records / steps;
  const double least = records / (other_records + 1) / steps;
  return most <= 1 && least * kAlmostAll < share && share * kAlmostAll < most;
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
  if (!is_plan_unconfirmed(run) || !is_usable(other) || !is_behind(run, other)) return;
  withhold_rates(run, "another run's epochs and records show a larger share of its plan");
}

bool withhold_unequal_shares(Results& results) {
  std::vector<RunResult*> trainers;
  for (CaseResult& result : results.cases) {
    for (RunResult& run : result.runs) {
      if (value_of(run.metrics, kTrainerRuntime)) trainers.push_back(&run);
    }
  }
  bool has_withheld = false;
  for (RunResult* run : trainers) {
    if (!is_plan_unconfirmed(*run)) continue;
    for (const RunResult* other : trainers) withhold_if_behind(*run, *other);
    has_withheld |= !is_plan_unconfirmed(*run);
  }
  return has_withheld;
}

}  // namespace runbench::measure
