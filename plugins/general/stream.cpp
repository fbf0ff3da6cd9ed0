#include "stream.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace runbench::general {
namespace {

constexpr std::size_t kMostRivals = 256;

}  // namespace

void Stream::add(const LineKind& kind, Entry& entry, std::int64_t position) {
  if (entries++ == 0) {
    first_position = position;
    first_step_ = entry[Quantity::step];
    is_bar = kind.layout.is_bar;
    follows_messages = entry.follows_many_messages;
    is_summary = kind.layout.has_evaluation_loss && !is_bar;
    may_be_evaluation = entry.follows_evaluation_title && !kind.layout.is_training;
  }
  const std::int64_t previous_position = std::exchange(last_position, position);
  if (std::exchange(launch, entry.launch) != entry.launch) entries_in_launch = 0;
  ++entries_in_launch;
  is_training |= kind.layout.is_training;
  only_follows_evaluations &= entry.follows_evaluation;
  is_among_epochs |= entry.is_among_epochs;
  mentions_epoch |= kind.layout.mentions_epoch;
  shows_optimiser |= kind.layout.shows_optimiser;
  has_step_meter |= kind.layout.has_step_meter;
  add_slots(kind.layout, entry);
  work.add(entry);
  const std::optional<double> step = entry[Quantity::step];
  has_steps |= step.has_value();
  has_epochs |= entry[Quantity::epoch].has_value();
  const std::optional<double> epochs = entry[Quantity::planned_epochs];
  is_in_last_epoch = epochs && entry[Quantity::epoch] >= epochs;
  is_in_first_epoch = epochs && entry[Quantity::epoch] == 1 && !is_in_last_epoch;
  has_advanced |= step_ && step > step_;
  if (entries == 1 || step < step_ || !has_advanced) ++passes;
  if (step && step == step_ && entry[Quantity::epoch] == epoch_) {
    repeats_a_loss |= !is_bar && position > previous_position + 1 && entry[Quantity::loss] == loss_;
    has_other_loss_ |= !is_bar && loss_ && entry[Quantity::loss] && entry[Quantity::loss] != loss_;
    return;
  }
  ++records;
  loss_ = entry[Quantity::loss];
  repeats_an_epoch |= epoch_ && entry[Quantity::epoch] == epoch_;
  spans_epochs |= epoch_ && entry[Quantity::epoch] > epoch_;
  has_record_per_epoch_ &=
      records == 1 || (epoch_ && entry[Quantity::epoch] == *epoch_ + 1 && step > step_);
  follow_time(entry);
  follow_duration(entry);
  clock_ = entry[Quantity::clock];
  step_ = step;
  epoch_ = entry[Quantity::epoch];
}

void Stream::begin_turn() {
  ++turns;
  longest_turn = std::max(longest_turn, records - std::exchange(records_before_turn, records));
}

bool Stream::outlasts(const Stream& loss, std::int64_t fewest_records) const {
  const std::int64_t turn = records - records_before_turn;
  return last_position > loss.last_position && turn >= fewest_records && turn > 2 * longest_turn;
}

std::optional<double> Stream::lead_over(const Stream& other) const {
  // One may count epochs from 0, and the other from 1.
  if (epoch_ && other.epoch_) return *epoch_ - *other.epoch_ - 1;
  if (step_ && other.step_ && !other.epoch_) return *step_ - *other.step_;
  return std::nullopt;
}

void Stream::add_slots(const Layout& layout, const Entry& entry) {
  for (const Slot& slot : layout.slots) {
    // Some trainers print a throughput of 0 throughout, unless an option makes them measure it.
    const bool is_unmeasured = slot.quantity == Quantity::throughput && entry[slot.quantity] == 0;
    if (!slots[slot.quantity] && !is_unmeasured) slots[slot.quantity] = slot;
  }
  if (entry[Quantity::clock] && !has(Quantity::clock)) slots[Quantity::clock].emplace();
  for (const Slot& rival : layout.rival_losses) {
    if (std::ranges::count(rival_losses, rival.name) == 0 && rival_losses.size() < kMostRivals)
      rival_losses.push_back(rival.name);
  }
}

void Stream::follow_time(const Entry& entry) {
  const std::optional<double> time = entry[Quantity::time];
  if (!time) return;
  const std::optional<double> clock = entry[Quantity::clock];
  const std::optional<double> step = entry[Quantity::step];
  if (!first_time_) first_time_ = time;
  skips_steps_ |= step && step_ && *step > *step_ + 1;
  only_ends_passes_ &= step > 1 && step == entry[Quantity::planned_steps];
  // A time so far may start again with each epoch.
  if (time_ && step >= step_) ++(time > time_ ? rises_ : time < time_ ? falls_ : ties_);
  if (clock && clock_ && time_) {
    const double interval = (*clock - *clock_) * 1000;
    if (std::abs(*time - *time_ - interval) < interval / 10 && *time > 2 * interval)
      ++rises_with_clock_;
  }
  if (clock && clock_ && step && step_ && *step > *step_ + 1) {
    const double interval = (*clock - *clock_) * 1000;
    const double steps = *step - *step_;
    whole_intervals_ += *time * std::sqrt(steps) > interval && interval > 0 ? 1 : -1;
    whole_intervals_in_ms_ += *time / 1000 * std::sqrt(steps) > interval && interval > 0 ? 1 : -1;
  }
  time_ = time;
}

void Stream::follow_duration(const Entry& entry) {
  const std::optional<double> time = entry[duration()];
  if (!time || *time <= 0) return;
  if (const std::optional<double> clock = entry[Quantity::clock]; clock && clock_)
    single_steps_ += std::abs((*clock - *clock_) * 1000 - *time) < *time / 4 ? 1 : 0;
  durations_ += duration_ = *time;
  if (!slots[duration()]->lacks_unit) return;
  if (const std::optional<double> step = entry[Quantity::step]; step && step_ && step > step_)
    stride_ = *step - *step_;
  time_unit_.add(entry, *time, stride_, has(Quantity::step_time));
}

/// A time so far is in seconds.
bool Stream::needs_unit() const {
  return has(duration()) && slots[duration()]->lacks_unit &&
         (has(Quantity::step_time) || time_scope() != TimeScope::run_so_far);
}

TimeScope Stream::time_scope() const {
  constexpr int kRisesBeyondChance = 7;
  if (!first_time_ || !time_) return TimeScope::step;
  const bool only_rises = falls_ == 0 && rises_ > 2 * ties_;
  const bool rises_for_long = only_rises && rises_ >= kRisesBeyondChance;
  const bool adds_up =
      (rises_for_long && grows_with_count()) ||
      (only_rises && (rises_with_clock_ == rises_ || (rises_ >= 2 && *time_ > 1.5 * *first_time_)));
  const bool is_named_so = slots[Quantity::time]->rank == kRankOfTimeSoFar;
  constexpr double kAYear = 3e10;  // In milliseconds. Such a time is a date.
  if (adds_up || *time_ > kAYear ||
      (is_named_so && 4 * falls_ <= rises_ && (rises_ > 0 || ties_ < 2 || *time_ == 0)))
    return TimeScope::run_so_far;
  // Steps may slow down steadily, or a time so far may consist mostly of start-up.
  if (rises_for_long && !has_step_meter && !slots[Quantity::time]->is_in_milliseconds)
    return TimeScope::unknown;
  return scope_of_steady_time(is_named_so);
}

/// A time that is called `elapsed` and does not grow was measured from the last record.
TimeScope Stream::scope_of_steady_time(bool is_named_so) const {
  const int whole_intervals =
      unit == AssumedUnit::milliseconds ? whole_intervals_in_ms_ : whole_intervals_;
  if (whole_intervals > 0 || (whole_intervals == 0 && is_named_so && !has_step_meter))
    return TimeScope::since_last_record;
  if (has_steps && !only_ends_passes_ && slots[Quantity::time]->names_epoch)
    return has_record_per_epoch_ && records > 1 ? TimeScope::since_last_record : TimeScope::unknown;
  // In Keras's `144/144 - 26s`, the time has no name and covers the epoch.
  if (only_ends_passes_ && slots[Quantity::time]->name == "s") return TimeScope::since_last_record;
  const bool logs_each_step = !skips_steps_ && !only_ends_passes_;
  return whole_intervals < 0 || logs_each_step ? TimeScope::step : scope_without_clock();
}

/// A time so far grows by about the share of the run that the records cover.
bool Stream::grows_with_count() const {
  if (!first_step_ || step_ <= first_step_) return true;
  const double share = (1 - *first_step_ / *step_) / (epoch_.value_or(0) + 1);
  return 1 - *first_time_ / *time_ > share / 4;
}

/// Scripts that log every few steps use `time` both for the last step and for all of them.
TimeScope Stream::scope_without_clock() const {
  constexpr double kFarShorter = 3;
  // The first step is never much faster than the others, so their records cover several.
  if (first_step_ && first_step_ <= 1 && *first_time_ > 0 && kFarShorter * *first_time_ < *time_)
    return TimeScope::since_last_record;
  return has_step_meter || slots[Quantity::time]->is_in_milliseconds ? TimeScope::step
                                                                     : TimeScope::unknown;
}

bool Stream::has_speed() const {
  return has_named_speed() || (has(Quantity::time) && time_scope() != TimeScope::run_so_far);
}

bool Stream::has_unclear_speed() const {
  return !has(Quantity::throughput) &&
         (unit == AssumedUnit::unknown ||
          (!has(Quantity::step_time) && time_scope() == TimeScope::unknown));
}

bool Stream::is_stopwatch() const {
  // It begins again with each launch.
  constexpr int kFewestRisesOfALaunch = 5;
  return time_scope() == TimeScope::run_so_far &&
         (falls_ == 0 ? *time_ > 1.5 * *first_time_ : rises_ >= kFewestRisesOfALaunch * falls_);
}

}  // namespace runbench::general
