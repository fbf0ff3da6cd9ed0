#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "runbench/plugin/log_parser.hpp"

namespace runbench::scan {

/// Follows a log's steps. It tells a new step from a repeated one, notices when the job starts
/// again, and knows whether the job reached its end. It reports the last two to `Samples` itself.
class StepTracker {
 public:
  /// What it means in this format when a step is lower than the one before it.
  enum class LowerStep {
    /// The job started again. Each rank is compared only with itself.
    restart,
    /// A rank's output lags, unless the timestamps show another launch. Where there are none, only
    /// step 1 begins another launch.
    late_rank,
    /// The count starts again at each epoch, and the tracker goes on counting. After `complete`,
    /// the job started again.
    next_epoch,
  };

  /// What a record says about its step.
  struct Step {
    std::int64_t number = 0;
    int rank = -1;
    std::optional<double> time;         ///< In seconds.
    std::optional<std::int64_t> total;  ///< The planned last step.
    bool has_new_epoch = false;         ///< The log shows that an epoch began since the last step.
  };

  struct Update {
    std::int64_t step = 0;       ///< The number to report the record's values under.
    bool is_new = false;         ///< The step is beyond every earlier one of this launch.
    bool has_restarted = false;  ///< Another launch began, so the parser must reset its own state.
    bool has_resumed = false;    ///< `count` saw the epoch fall back to a checkpoint.
    std::optional<std::int64_t> previous;  ///< The highest step before this record.
  };

  explicit StepTracker(LowerStep lower_step = LowerStep::restart) : lower_step_(lower_step) {}

  /// Takes a record that has a step number. Call it before adding the record's values.
  Update observe(const Step& step, Samples& out) {
    const bool has_restarted = is_restart(step);
    if (has_restarted) restart(out);
    if (lower_step_ == LowerStep::next_epoch && is_back_at_start(step)) begin_epoch(step, out);
    if (!launch_.first) launch_.first = step;
    launch_.latest[step.rank] = step.number;
    launch_.latest_time = std::max(launch_.latest_time, step.time.value_or(0));

    Update update{.step = launch_.earlier_epochs + step.number,
                  .has_restarted = has_restarted,
                  .previous = launch_.highest};
    update.is_new = update.step > launch_.highest;
    if (update.is_new) {
      launch_.highest = update.step;
      if (step.total) plan(*step.total);
    }
    if (launch_.planned && update.step >= *launch_.planned) complete(out);
    return update;
  }

  /// Takes a record that has no step number, and counts such records from 1. The job started again
  /// if the record comes after `complete`, or if its epoch is back at the first one.
  Update count(double epoch, Samples& out) {
    const bool goes_back = epoch < launch_.latest_epoch;
    const bool has_restarted = is_complete() || (goes_back && epoch <= launch_.first_epoch);
    if (has_restarted) restart(out);
    if (!launch_.first) launch_.first_epoch = epoch;
    launch_.latest_epoch = epoch;
    Update update = observe({launch_.highest.value_or(0) + 1}, out);
    update.has_restarted = has_restarted;
    update.has_resumed = goes_back && !has_restarted;
    if (update.has_resumed) out.count_went_back();
    return update;
  }

  /// Begins another launch, as when the log announces one. All earlier values are dropped.
  void restart(Samples& out) {
    launch_ = {};
    out.begin_attempt();
  }

  /// Notes the planned last step. The launch is complete once it logs that step.
  void plan(std::int64_t last_step) {
    launch_.planned = last_step;
    launch_.is_complete &= launch_.highest >= last_step;
  }

  /// Notes the job's closing line.
  void complete(Samples& out) {
    launch_.is_complete = true;
    out.complete();
  }

  /// Reports a log that stops before its planned last step. Call it from `LogParser::finish`.
  void finish(Samples& out) const {
    if (!launch_.planned || is_complete()) return;
    out.cut_short("the log stops at step " + std::to_string(launch_.highest.value_or(0)) + " of " +
                  std::to_string(*launch_.planned));
  }

  // These describe the current launch.

  bool is_complete() const { return launch_.is_complete; }
  std::optional<std::int64_t> planned() const { return launch_.planned; }
  std::optional<std::int64_t> highest() const { return launch_.highest; }
  std::optional<std::int64_t> first() const {
    return launch_.first ? std::optional(launch_.first->number) : std::nullopt;
  }
  /// Returns the number in the rank's last record.
  std::optional<std::int64_t> latest(int rank = -1) const {
    const auto found = launch_.latest.find(rank);
    return found != launch_.latest.end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  struct Launch {
    std::optional<Step> first;
    std::map<int, std::int64_t> latest;  ///< The key is the rank.
    double latest_time = 0;
    std::optional<std::int64_t> highest;
    std::optional<std::int64_t> planned;
    bool is_complete = false;
    std::int64_t earlier_epochs = 0;  ///< The steps of all epochs before this one.
    std::int64_t epoch_end = -1;      ///< The last step of the epoch before this one.
    double first_epoch = 0;
    double latest_epoch = 0;
  };

  bool goes_back(const Step& step) const { return step.number < latest(step.rank); }
  bool is_back_at_start(const Step& step) const {
    return goes_back(step) && step.number <= launch_.first->number;
  }

  bool is_restart(const Step& step) const {
    if (lower_step_ == LowerStep::restart) return goes_back(step);
    if (lower_step_ == LowerStep::next_epoch) return is_complete() && is_back_at_start(step);
    return step.number < launch_.highest && !is_from_late_rank(step);
  }

  /// Ranks log a step within moments of each other. Logs of several launches may have been joined
  /// in any order, so a time that is too early shows another launch too.
  bool is_from_late_rank(const Step& step) const {
    constexpr double kRankSkewSeconds = 1;
    const Step& first = *launch_.first;
    if (!step.time) return step.number != 1;
    if (*step.time > launch_.latest_time + kRankSkewSeconds) return false;
    if (!first.time) return true;
    if (*step.time - *first.time > kRankSkewSeconds) return step.number > first.number;
    return *step.time - *first.time >= -kRankSkewSeconds ||
           (step.number != 1 && step.number < first.number);
  }

  /// A count that ends where it ended the last time is that of a whole epoch. Any other may be a
  /// restart after an error, which the core decides, unless the log shows that an epoch began.
  void begin_epoch(const Step& step, Samples& out) {
    const std::int64_t end = *latest(step.rank);
    launch_.earlier_epochs += end - step.number + 1;
    if (std::exchange(launch_.epoch_end, end) != end && !step.has_new_epoch) out.count_went_back();
  }

  LowerStep lower_step_;
  Launch launch_;
};

}  // namespace runbench::scan
