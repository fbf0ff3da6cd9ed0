// One series of records in a log, and what its counters and times show.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "entries.hpp"
#include "passes.hpp"
#include "time_unit.hpp"

namespace runbench::general {

/// What a duration with a name such as `time` or `elapsed` covers.
enum class TimeScope : std::uint8_t { step, since_last_record, run_so_far, unknown };

/// The records of a log that have the same key and about the same planned total.
struct Stream {
  std::size_t index = 0;  ///< Its place among the streams.
  std::string key;
  double total = 0;
  ByQuantity<std::optional<Slot>> slots;  ///< The first slot that gave each quantity.
  std::vector<std::string> rival_losses;
  bool is_bar = false;
  bool is_training = false;
  bool may_be_evaluation = false;  ///< It has no label, and begins below a title such as `Testing`.
  bool is_summary = false;  ///< Its first line, which is no bar, has an evaluation's loss too.
  bool only_follows_evaluations = true;
  bool follows_messages = false;  ///< As many lines come before it as when a job starts.
  bool is_among_epochs = false;
  bool mentions_epoch = false;
  bool repeats_an_epoch = false;  ///< Two of its records belong to one epoch.
  bool repeats_a_loss = false;    ///< One of its records came again after those of other streams.
  bool has_step_meter = false;
  bool shows_optimiser = false;
  bool has_steps = false;
  bool has_epochs = false;
  bool spans_epochs = false;
  bool is_in_first_epoch = false;  ///< These two need a planned number of epochs.
  bool is_in_last_epoch = false;

  std::int64_t records = 0;  ///< Repeats of a step are not counted.
  std::int64_t entries = 0;
  std::int64_t passes = 0;          ///< How often the count began, as far as the log shows.
  bool has_advanced = false;        ///< The count rose at least once.
  std::int64_t first_position = 0;  ///< Positions count the entries of all streams.
  std::int64_t last_position = 0;
  std::int64_t turns = 0;                ///< How many of its entries were the first after a loss.
  std::int64_t records_before_turn = 0;  ///< Its records before the latest of those entries.
  std::int64_t longest_turn = 0;         ///< The most records that it had between two losses.
  std::int64_t launch = 0;               ///< That of its latest entry.
  std::int64_t entries_in_launch = 0;
  bool has_surrounded_a_loss = false;  ///< It was a running bar at a loss before its latest entry.
  Passes work;
  /// The stream that gave the loss of a training which had ended when this one began, unless this
  /// one has shown that it trains too.
  const Stream* training_before = nullptr;
  AssumedUnit unit = AssumedUnit::seconds;  ///< That of its `duration`.

  void add(const LineKind& kind, Entry& entry, std::int64_t position);
  /// Takes note that its next entry is the first after a loss.
  void begin_turn();
  /// Returns whether it has gone on after the last record of `loss` for far longer than ever
  /// before.
  bool outlasts(const Stream& loss, std::int64_t fewest_records) const;
  /// Returns how far its count is ahead of the other's, or nothing if they share no counter.
  std::optional<double> lead_over(const Stream& other) const;
  bool has(Quantity quantity) const { return slots[quantity].has_value(); }
  bool is_running() const { return is_bar && step_ > 0 && step_ < total; }
  /// Returns whether the loss has changed while the count stood still, and no rank explains that.
  bool has_stuck_counter() const { return records == 1 && has_other_loss_ && !has(Quantity::rank); }
  /// Returns whether the count began too high for a first record, as it does after a checkpoint.
  bool is_resumed() const { return step_ > first_step_ && first_step_ > *step_ / 2; }
  /// Returns whether a counter or the timestamps show how many steps lie between two records.
  bool knows_steps() const { return has_steps || 2 * single_steps_ > records; }
  TimeScope time_scope() const;
  /// Returns whether its duration is printed without a unit, and may be in either.
  bool needs_unit() const;
  const TimeUnit& time_unit() const { return time_unit_; }
  /// Returns the latest value of its duration, and the time that all its records stand for.
  double latest_duration() const { return duration_; }
  double total_time() const { return time_scope() == TimeScope::run_so_far ? *time_ : durations_; }
  /// Returns the quantity that holds the duration of a step, if any does.
  Quantity duration() const {
    return has(Quantity::step_time) ? Quantity::step_time : Quantity::time;
  }
  /// Returns whether the records give a speed without the help of a clock.
  bool has_speed() const;
  /// Returns whether `time` has clearly only grown, so that it can time other streams' records.
  bool is_stopwatch() const;
  /// Returns whether its only speed is a time of unknown scope or unit.
  bool has_unclear_speed() const;
  /// Returns the quantity by which a stopwatch times the steps.
  Quantity reading() const { return is_stopwatch() ? Quantity::time : Quantity::clock; }
  bool has_named_speed() const { return has(Quantity::throughput) || has(Quantity::step_time); }

 private:
  void add_slots(const Layout& layout, const Entry& entry);
  TimeScope scope_of_steady_time(bool is_named_so) const;
  void follow_time(const Entry& entry);
  void follow_duration(const Entry& entry);
  bool grows_with_count() const;
  TimeScope scope_without_clock() const;

  std::optional<double> first_step_;
  std::optional<double> step_;
  std::optional<double> epoch_;
  std::optional<double> loss_;
  bool has_other_loss_ = false;  ///< A repeat of a step had another loss, and was no redrawn bar.
  std::optional<double> first_time_;
  bool skips_steps_ = false;
  bool has_record_per_epoch_ = true;  ///< Each record has the next epoch and a higher step.
  bool only_ends_passes_ = true;      ///< Each count is at its total, as in `144/144`.
  std::optional<double> time_;
  std::optional<double> clock_;
  TimeUnit time_unit_;
  double duration_ = 0;
  double durations_ = 0;
  double stride_ = 1;
  int rises_ = 0;  ///< How often `time` rose, fell or stayed from one record to the next.
  int falls_ = 0;
  int ties_ = 0;
  int rises_with_clock_ = 0;  ///< How often it rose by just the time between the two records.
  int whole_intervals_ = 0;  ///< How often `time` was as long as the clock says several steps took.
  int whole_intervals_in_ms_ = 0;  ///< The same if it is in milliseconds, and does not say so.
  std::int64_t single_steps_ = 0;  ///< How often two records were one step's duration apart.
};

}  // namespace runbench::general
