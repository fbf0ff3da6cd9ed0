// Recognises the metrics that are speeds, and computes the speed that a run sustained over its
// elapsed time.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "measure/pauses.hpp"
#include "measure/series.hpp"
#include "runbench/plugin/description.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::measure {

constexpr const char* kPauseShare = "pause_share";
/// The steps a second after the warm-up, by a log's timestamps. A log has this figure if its other
/// sustained speeds may leave out a pause, because it does not show how much work lies between two
/// records.
constexpr const char* kStepRate = "sustained_step_rate";
/// A parser that gives `kStepRate` itself also gives the seconds that it covers.
constexpr const char* kStampedTime = "stamped_time";
/// A parser reports this before a record's speed if up to that many steps since the record before
/// may be missing from its count, as at the end of an epoch of unknown length.
constexpr const char* kUncountedSteps = "uncounted_steps";
constexpr const char* kFinalEvaluationTime = "final_evaluation_time";

/// Returns whether the metric is work per second, judging by its unit or else by its name.
bool is_rate(std::string_view name, std::string_view unit);

/// Returns whether the metric is a time, judging by its unit or else by its name.
bool is_duration(const Metric& metric);

/// Returns whether the metric is the median or mean of a rate or of a time. Of the metrics that are
/// details, only the shared ones count.
bool has_sustained_speed(const Metric& metric);

/// Returns the name of the fact in which a run records the warm-up that was stated for a speed.
inline std::string warmup_fact(const std::string& metric) { return metric + "_warmup"; }

/// Returns the name of the figure that holds a metric's sustained speed.
std::string sustained_name(std::string_view metric);
/// Returns the metric whose sustained speed has that name, if it is such a name.
std::optional<std::string> sustained_source(std::string_view name);

/// Returns the work done after the warm-up divided by the time that it took: the harmonic mean of a
/// rate, or the mean of a time. Each value counts for the steps since the one before it. Returns
/// nothing unless two values count, because a single value is already a total.
///
/// Pass the metric as it was described. Unless the user has stated its warm-up, that is measured in
/// steps here, so that a log with few records cannot hide a slow start.
std::optional<double> sustained_speed(const Series& series, const Metric& metric,
                                      bool has_stated_warmup);

/// Adds to the sustained step time and throughput the pauses that the timestamps of each show, and
/// records their share. A parser may also report their mean time for each step as `pause_time`.
void add_pauses_to_sustained_speeds(Figures& figures, const std::optional<Paused>& of_time,
                                    const std::optional<Paused>& of_rate);

/// Returns the share of a run's steps that its count includes. `uncounted` is the series of
/// `kUncountedSteps`. As many of those count as taken as the time since the record before allows.
double counted_share(const Series& step_times, const Series& uncounted);

/// Adds `kStepRate` where the log needs it, with the error of its timestamps as its slack.
void add_step_rate(Figures& figures, const std::optional<Paused>& of_time,
                   const std::optional<Paused>& of_rate);

/// If the other side has no timestamps, its sustained speeds lack any pauses that it made. This
/// then adds the effect of the own side's pauses to their slack.
void excuse_pauses_unknown_to(const Figures& other, Figures& own);

/// The evaluation after the last step is timed once, and with some of the shutdown. So this lets it
/// differ by any time that is small beside the training.
void add_slack_to_final_evaluation(Figures& figures);

}  // namespace runbench::measure
