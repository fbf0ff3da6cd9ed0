#include "compare/slowdown.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "compare/statistics/noise.hpp"
#include "compare/statistics/scatter.hpp"
#include "formats/text.hpp"
#include "formats/units.hpp"
#include "measure/metrics.hpp"
#include "measure/robust.hpp"
#include "measure/sources.hpp"
#include "measure/speed.hpp"
#include "runbench/plugin/parsing/units.hpp"

namespace runbench::comparison {
namespace {

constexpr const char* kDataWaitMetric = "data_wait";
constexpr std::string_view kThrottled = " throttled by ";

/// A part with more than `kMost` of the added time is all of it, and one below `kLittle` is none.
constexpr double kMost = 0.75;
constexpr double kLittle = 0.25;
/// With one run a side the noise is unknown, so the data wait, which varies most, must grow by this
/// share.
constexpr double kLeastGrowthOfOneRun = 0.1;
constexpr double kLeastClockChange = 0.02;

std::string rounded_ms(double time) { return fmt::format("{:.{}f}", time, time >= 1 ? 1 : 2); }

std::string from_to(const TimeChange& change) {
  return fmt::format("from {} to {} ms a step", rounded_ms(change.base),
                     rounded_ms(change.candidate));
}

std::string as_sentence(std::vector<std::string> clauses) {
  std::erase(clauses, "");
  if (clauses.empty()) return "";
  std::string text = formats::join(clauses, "; ") + '.';
  text.front() = static_cast<char>(std::toupper(text.front()));
  return text;
}

/// Returns each run's value in ms, or nothing if the figure is no time.
std::vector<double> run_times(const CaseResult& result, const std::string& metric) {
  std::vector<double> times;
  for (const double value : run_values(result, metric)) {
    const auto time = scan::convert({value}, result.metrics.at(metric).unit, "ms");
    if (time) times.push_back(time->value);
  }
  return times;
}

std::optional<TimeChange> time_change(const CaseResult& base, const CaseResult& candidate,
                                      const std::string& metric) {
  const std::vector<double> before = run_times(base, metric);
  const std::vector<double> after = run_times(candidate, metric);
  if (before.empty() || after.empty()) return std::nullopt;
  TimeChange change{mean_of(before), mean_of(after)};
  const bool needs_least = before.size() + after.size() == 2 && metric.starts_with(kDataWaitMetric);
  const double least = needs_least ? kLeastGrowthOfOneRun * change.base : 0;
  change.has_grown = change.growth() > least && differs_beyond_scatter(before, after);
  return change;
}

/// Returns the number of steps from one stall to the next, if nearly all of those gaps are equal.
std::optional<std::int64_t> stall_period(const Curve& curve, bool is_rate) {
  constexpr std::size_t kLeastGaps = 2;
  std::vector<double> times = curve.values;
  for (double& time : times) time = is_rate ? 1 / time : time;
  if (times.empty()) return std::nullopt;
  const measure::Spread usual = measure::spread_of(times);
  // The longest steps of the warm-up must not raise the threshold.
  const double longest = *std::max_element(times.begin() + std::ssize(times) / 2, times.end());
  const double threshold = usual.centre + std::max(5 * usual.scale, (longest - usual.centre) / 3);
  std::map<std::int64_t, std::size_t> gaps;
  std::optional<std::int64_t> previous;
  std::size_t count = 0;
  for (std::size_t i = 1; i < times.size(); ++i) {
    if (!(times[i] > threshold)) continue;
    const std::int64_t step =
        i < curve.steps.size() ? curve.steps[i] : static_cast<std::int64_t>(i);
    if (previous) {
      ++gaps[step - *previous];
      ++count;
    }
    previous = step;
  }
  for (const auto& [gap, seen] : gaps) {
    if (gap > 1 && seen >= kLeastGaps &&
        static_cast<double>(seen) >= kMost * static_cast<double>(count))
      return gap;
  }
  return std::nullopt;
}

/// Counts the runs that each reason has throttled.
std::map<std::string, std::size_t> throttled_runs(const CaseResult& result) {
  std::map<std::string, std::size_t> counts;
  for (const RunResult& run : result.runs) {
    for (const std::string& warning : run.warnings) {
      if (const std::size_t at = warning.find(kThrottled); at != std::string::npos)
        ++counts[warning.substr(at + kThrottled.size())];
    }
  }
  return counts;
}

/// Each method returns a clause, or nothing if the evidence is missing or within the noise.
class SlowdownEvidence {
 public:
  SlowdownEvidence(const CaseResult& base, const CaseResult& candidate)
      : base_(base), candidate_(candidate), step_(step_time_change(base, candidate)) {
    if (step_ && step_->growth() <= 0) step_.reset();
  }

  std::string pauses() const {
    const auto pause = time_change(base_, candidate_, measure::kPauseTime);
    if (!step_ || !pause || !pause->has_grown) return "";
    const double share = pause->growth() / step_->growth();
    if (share < kLittle) return "";
    const std::string what = "pauses for evaluation or checkpoints";
    if (share > kMost)
      return fmt::format("the added time is in {}, which grew {}", what, from_to(*pause));
    return fmt::format("{} grew {}, which is {:.0f}% of the added time", what, from_to(*pause),
                       100 * share);
  }

  std::string part_of_step() const {
    const auto wait = time_change(base_, candidate_, kDataWaitMetric);
    if (!step_ || !wait) return "";
    const double share = wait->growth() / step_->growth();
    const auto pause = time_change(base_, candidate_, measure::kPauseTime).value_or(TimeChange());
    const TimeChange rest{step_->base - wait->base - pause.base,
                          step_->candidate - wait->candidate - pause.candidate};
    if (share < kLittle && rest.base > 0 && step_->has_grown && pauses().empty())
      return "the added time is not data wait but the rest of the step, which grew " +
             from_to(rest);
    if (!added_data_wait(base_, candidate_)) return "";
    if (share > kMost) return "the added time is data wait, which grew " + from_to(*wait);
    return fmt::format("data wait grew {}, which is {:.0f}% of the added time", from_to(*wait),
                       100 * share);
  }

  /// A median shows the typical step, and the sustained speed shows all steps.
  std::string which_steps(const std::string& metric, const SeriesLoader& load_series) const {
    const std::string sustained = measure::sustained_name(metric);
    const auto figure = candidate_.metrics.find(metric);
    if (figure == candidate_.metrics.end() ||
        figure->second.summary.value_or(Summary::median) != Summary::median)
      return "";
    const bool is_rate = measure::is_rate(metric, figure->second.unit);
    const auto typical = slowdown_of(metric, is_rate);
    const auto overall = slowdown_of(sustained, is_rate);
    if (!typical || !overall || *overall <= 0) return "";
    if (*typical > kMost * *overall) return stands_out(metric) ? "every step is slower" : "";
    if (*typical > kLittle * *overall || !stands_out(sustained) || !pauses().empty()) return "";
    const auto period = stall_period(load_series(candidate_.runs.front(), metric), is_rate);
    return period ? fmt::format("the typical step is no slower, but training stalls every {} steps",
                                *period)
                  : "the typical step is no slower, but training stalls now and then";
  }

  /// The ranks of a job wait for each other, so often only the data wait shows the slow one.
  std::string slow_rank() const {
    for (const std::string metric : {kDataWaitMetric, measure::kStepTime}) {
      const std::vector<std::pair<TimeChange, std::string>> ranks = rank_changes(metric);
      if (!step_ || ranks.size() < 2) continue;
      const auto& [largest, rank] = ranks.front();
      if (largest.has_grown && largest.growth() > kLittle * step_->growth() &&
          ranks[1].first.growth() < kLittle * largest.growth())
        return fmt::format("rank {} is behind the others, and its {} grew {}", rank,
                           metric == kDataWaitMetric ? "data wait" : "time", from_to(largest));
    }
    return "";
  }

  std::string clocks() const {
    const std::vector<double> before = run_values(base_, "clock");
    const std::vector<double> after = run_values(candidate_, "clock");
    if (!differs_beyond_scatter(before, after) ||
        mean_of(after) > (1 - kLeastClockChange) * mean_of(before))
      return "";
    return fmt::format("the device's clock fell from {:.0f} to {:.0f} MHz", mean_of(before),
                       mean_of(after));
  }

  /// A baseline file or a history keeps no warnings, so the clause claims nothing about the base.
  std::string throttling() const {
    const auto before = throttled_runs(base_);
    std::vector<std::string> reasons;
    for (const auto& [reason, runs] : throttled_runs(candidate_)) {
      if (2 * runs > candidate_.runs.size() && !before.contains(reason)) reasons.push_back(reason);
    }
    return reasons.empty() ? ""
                           : "the new runs were throttled by " + formats::join(reasons, " and ");
  }

 private:
  bool stands_out(const std::string& metric) const {
    return differs_beyond_scatter(run_values(base_, metric), run_values(candidate_, metric));
  }

  /// Returns the relative growth of the time that a speed stands for.
  std::optional<double> slowdown_of(const std::string& metric, bool is_rate) const {
    const double before = mean_of(run_values(base_, metric));
    const double after = mean_of(run_values(candidate_, metric));
    if (before <= 0 || after <= 0) return std::nullopt;
    return (is_rate ? before / after : after / before) - 1;
  }

  /// The largest growth comes first.
  std::vector<std::pair<TimeChange, std::string>> rank_changes(const std::string& metric) const {
    const std::string prefix = metric + "_rank_";
    std::vector<std::pair<TimeChange, std::string>> ranks;
    for (const auto& [name, figure] : candidate_.metrics) {
      const auto change =
          name.starts_with(prefix) ? time_change(base_, candidate_, name) : std::nullopt;
      if (change) ranks.emplace_back(*change, name.substr(prefix.size()));
    }
    std::ranges::sort(ranks, std::greater(), [](const auto& rank) { return rank.first.growth(); });
    return ranks;
  }

  const CaseResult& base_;
  const CaseResult& candidate_;
  std::optional<TimeChange> step_;
};

}  // namespace

std::optional<std::string> speed_with(Verdict verdict, const CaseComparison& judged) {
  std::optional<std::string> found;
  for (const auto& [name, change] : judged.metrics) {
    const bool is_rate = measure::is_rate(name, change.unit);
    const bool is_slower = is_rate == (change.change.value_or(0) < 0);
    if (change.verdict != verdict || is_slower == (verdict == Verdict::better)) continue;
    const std::string speed = measure::sustained_source(name).value_or(name);
    if (speed == measure::kStepTime || speed == measure::kThroughput) return speed;
    const bool is_time = measure::is_duration({.name = name, .unit = change.unit});
    if (is_rate || (is_time && speed != kDataWaitMetric)) found = speed;
  }
  return found;
}

/// The data wait and the pauses are means over the probe's steps, so the step time must be one too
/// where the runs have it.
std::optional<TimeChange> step_time_change(const CaseResult& base, const CaseResult& candidate) {
  using namespace measure;
  for (const std::string& metric : {probe_name(kStepTime), std::string(kStepTime)}) {
    if (const auto mean = time_change(base, candidate, sustained_name(metric))) return mean;
  }
  return time_change(base, candidate, kStepTime);
}

std::optional<TimeChange> added_data_wait(const CaseResult& base, const CaseResult& candidate) {
  const auto step = step_time_change(base, candidate);
  const auto wait = time_change(base, candidate, kDataWaitMetric);
  if (!step || !wait || !wait->has_grown || wait->growth() < kLittle * step->growth())
    return std::nullopt;
  return wait;
}

void explain_slowdowns(Comparison& comparison, const SeriesLoader& load_series) {
  if (!comparison.base || !comparison.candidate) return;
  const auto by_id = [](const Results& side) {
    std::map<std::string_view, const CaseResult*> cases;
    for (const CaseResult& result : side.cases) cases.emplace(result.id, &result);
    return cases;
  };
  const auto base = by_id(*comparison.base);
  const auto candidate = by_id(*comparison.candidate);
  for (CaseComparison& judged : comparison.cases) {
    const auto metric = speed_with(Verdict::worse, judged);
    if (!metric || !base.contains(judged.base_id) || !candidate.contains(judged.id)) continue;
    const SlowdownEvidence evidence(*base.at(judged.base_id), *candidate.at(judged.id));
    judged.why = {as_sentence({evidence.pauses(), evidence.part_of_step(),
                               evidence.which_steps(*metric, load_series)}),
                  as_sentence({evidence.slow_rank(), evidence.clocks(), evidence.throttling()})};
    std::erase(judged.why, "");
  }
}

}  // namespace runbench::comparison
