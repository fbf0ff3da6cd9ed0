// A log holds several series of records: steps, epoch summaries, timers, unlabelled test bars. This
// file decides which of them give the steps, the loss and the speed.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "alternation.hpp"
#include "entries.hpp"

namespace runbench::general {

/// What a duration with a name such as `time` or `elapsed` covers.
enum class TimeScope : std::uint8_t { step, since_last_record, run_so_far, unknown };

/// The unit of a time that is printed without one.
enum class AssumedUnit : std::uint8_t { seconds, milliseconds, unknown };

/// The records of a log that have the same key and about the same planned total.
struct Stream {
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
  std::int64_t turns = 0;   ///< How many of its entries were the first after a loss.
  std::int64_t launch = 0;  ///< That of its latest entry.
  std::int64_t entries_in_launch = 0;
  bool surrounds_a_loss = false;  ///< Another stream gave a loss while this bar was running.
  Alternation alternation;
  TitledPasses titled_passes;

  void add(const LineKind& kind, const Entry& entry, std::int64_t position);
  bool has(Quantity quantity) const { return slots[quantity].has_value(); }
  bool is_running() const { return is_bar && step_ > 0 && step_ < total; }
  /// Returns whether the loss has changed while the count stood still, and no rank explains that.
  bool has_stuck_counter() const { return records == 1 && has_other_loss_ && !has(Quantity::rank); }
  /// Returns whether the count began too high for a first record, as it does after a checkpoint.
  bool is_resumed() const { return step_ > first_step_ && first_step_ > *step_ / 2; }
  /// Returns whether a counter or the timestamps show how many steps lie between two records.
  bool knows_steps() const { return has_steps || 2 * single_steps_ > records; }
  TimeScope time_scope() const;
  AssumedUnit assumed_unit() const;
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
  bool only_ends_passes_ = true;  ///< Each count is at its total, as in `144/144`.
  std::optional<double> time_;
  std::optional<double> clock_;
  std::optional<double> first_clock_;
  std::optional<double> shortest_duration_;
  double durations_ = 0;  ///< Their sum, from the second record on.
  int rises_ = 0;         ///< How often `time` rose, fell or stayed from one record to the next.
  int falls_ = 0;
  int ties_ = 0;
  int rises_with_clock_ = 0;  ///< How often it rose by just the time between the two records.
  int whole_intervals_ = 0;  ///< How often `time` was as long as the clock says several steps took.
  std::int64_t single_steps_ = 0;  ///< How often two records were one step's duration apart.
};

struct Choice {
  const Stream* steps = nullptr;  ///< It is one of the next two.
  const Stream* loss = nullptr;
  const Stream* speed = nullptr;
  // At most one of these two is set, and only if nothing else times the steps.
  const Stream* stopwatch = nullptr;    ///< Its time grows through the run, or it has a clock.
  const Stream* epoch_timer = nullptr;  ///< Its time is that of one epoch.
  TimeScope time_scope = TimeScope::step;
  AssumedUnit unit = AssumedUnit::seconds;
  bool has_unmarked_evaluations = false;  ///< They are among the records of `steps`.
  bool has_titled_evaluations = false;    ///< The same for those of `TitledPasses`.

  bool has_usable_time() const {
    return time_scope == TimeScope::step || time_scope == TimeScope::since_last_record;
  }
  bool operator==(const Choice&) const = default;
};

class Streams {
 public:
  /// Adds the entry to its stream and returns that, or null if there are too many streams.
  const Stream* add(const LineKind& kind, const Entry& entry);

  const Choice& choice() const { return choice_; }
  /// Returns the names of the losses if the choice between them is a guess, and else nothing.
  std::vector<std::string> ambiguous_losses() const;

 private:
  const Stream* best_speed() const;
  void choose_timer();
  void choose(const Stream& changed);

  std::deque<Stream> streams_;
  Choice choice_;
  std::int64_t position_ = 0;
};

}  // namespace runbench::general
