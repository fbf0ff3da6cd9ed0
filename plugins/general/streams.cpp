#include "streams.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace runbench::general {
namespace {

constexpr std::size_t kMostStreams = 256;
/// The number of batches may vary by this share from epoch to epoch.
constexpr double kTotalTolerance = 0.1;

bool has_whole_loss(const Stream& stream) {
  return stream.slots[Quantity::loss]->rank > kRankOfPart;
}

/// Of two bars that look alike, the first of an epoch is for training, or else the longer one.
std::optional<bool> is_training_pass(const Stream& stream, const Stream& other) {
  if (stream.key != other.key || stream.total == 0 || other.total == 0) return std::nullopt;
  return stream.total > other.total && stream.passes >= other.passes + (other.has_epochs ? 1 : 0);
}

bool is_timed(const Stream& stream) {
  return stream.has_named_speed() || stream.has(Quantity::time) || stream.has(Quantity::clock);
}

/// Of several launches or models the last one counts, even if its records have another form.
bool is_later_training(const Stream& stream, const Stream& other) {
  // One or two records may be a summary or a test.
  if (stream.launch > other.launch && stream.entries_in_launch > 2) return true;
  // An evaluation does not span epochs alone, and has no learning rate.
  const bool is_stage = stream.shows_optimiser && stream.records > 2 &&
                        (stream.follows_messages || stream.is_resumed());
  const bool goes_on_alone =
      (stream.spans_epochs || is_stage) && stream.first_position > other.last_position;
  if (stream.key == other.key)
    return goes_on_alone || (stream.is_in_first_epoch && other.is_in_last_epoch);
  // A script's own lines may follow all of its bars, since only they are buffered.
  return goes_on_alone && stream.follows_messages && stream.records > 2 && !other.is_bar &&
         (is_timed(stream) || !is_timed(other));
}

/// The loss of each step is printed more often than any summary. A stream must have twice the
/// records to take over, so that two streams which alternate do not change places all the time.
bool is_better_loss(const Stream& stream, const Stream& other) {
  if (is_later_training(stream, other)) return true;
  if (const auto is_training = is_training_pass(stream, other)) return *is_training;
  const bool are_equally_frequent = std::abs(stream.records - other.records) <= 1;
  const auto quality = [&](const Stream& one) {
    const bool repeats = one.records >= 2;
    const bool counts_steps = repeats && one.has_steps;
    // In a record of several lines, the counter may reach only the line with a part of the loss.
    return std::tuple(repeats, !one.may_be_evaluation, are_equally_frequent && has_whole_loss(one),
                      counts_steps, has_whole_loss(one), counts_steps && !one.is_summary);
  };
  if (quality(stream) != quality(other)) return quality(stream) > quality(other);
  return stream.records >= 2 * other.records;
}

/// Returns whether a bar with no label runs once for each epoch's loss. With more passes, some are
/// evaluations, and a bar that is missing from most epochs shows other work.
bool fits_epochs(const Stream& bar, const Stream& loss) {
  const bool is_rare =
      !loss.repeats_an_epoch && 2 * std::max(bar.passes, bar.turns) + 1 < loss.records;
  return !loss.has_steps && !is_rare && 2 * bar.passes <= 3 * loss.records + 1;
}

bool times_training_without_loss(const Stream& stream) {
  if (stream.is_bar && !stream.is_training && !stream.is_among_epochs) return false;
  const bool names_each_epoch = stream.key.starts_with("train epoch") && stream.spans_epochs;
  if (!stream.has_named_speed())
    return (stream.is_training && stream.has_steps) || names_each_epoch;
  return stream.has_steps ||
         (stream.records >= 2 && (stream.has(Quantity::step_time) || stream.is_training));
}

/// Returns whether a stream without the loss shows the speed of training, and not of other work.
bool times_training(const Stream& stream, const Stream* loss) {
  if (!stream.has_speed()) return false;
  // With a loss of its own, it may be a test that has no label.
  if (stream.has(Quantity::loss) && !stream.is_bar &&
      (stream.has_steps || !stream.has(Quantity::step_time)))
    return false;
  if (loss == nullptr) return times_training_without_loss(stream);
  const bool alternates = stream.last_position > loss->first_position;
  if (stream.is_bar)
    return stream.is_training || stream.surrounds_a_loss ||
           (alternates && fits_epochs(stream, *loss));
  // A bare `time` must come once with each loss, and not once an epoch.
  if (!stream.has_named_speed())
    return stream.turns >= 2 && std::abs(stream.records - loss->records) <= 1 + loss->records / 10;
  const bool has_no_label = !stream.is_training && !stream.has_steps;
  if (has_no_label && stream.only_follows_evaluations && 2 * stream.records < loss->records)
    return false;
  return stream.records >= 2 && (alternates || (stream.has_steps && loss->records < 2));
}

/// Finds lines such as `Epoch 3 took 41.5 s`, or a training time after each pass over the steps.
bool times_epochs(const Stream& stream, const Stream& loss) {
  if (!stream.has(Quantity::time) || stream.has_steps || stream.repeats_an_epoch ||
      2 * stream.turns < stream.records || stream.time_scope() == TimeScope::run_so_far)
    return false;
  const bool follows_each_pass = loss.passes >= 2 && std::abs(stream.records - loss.passes) <= 1;
  return stream.mentions_epoch || (stream.is_training && follows_each_pass);
}

bool is_better_speed(const Stream& stream, const Stream& other) {
  if (stream.is_bar && other.is_bar) return stream.total > other.total;
  const auto rank = [](const Stream& one) {
    const auto& slot =
        one.slots[one.has(Quantity::throughput) ? Quantity::throughput : Quantity::step_time];
    return slot ? slot->rank : 0;
  };
  return stream.records >= 2 * other.records ||
         (stream.records >= other.records && rank(stream) > rank(other));
}

}  // namespace

void Stream::add(const LineKind& kind, const Entry& entry, std::int64_t position) {
  if (entries++ == 0) {
    first_position = position;
    first_step_ = entry[Quantity::step];
    is_bar = kind.layout.is_bar;
    follows_messages = entry.follows_many_messages;
    is_summary = kind.layout.has_evaluation_loss && !is_bar;
    may_be_evaluation = entry.follows_evaluation_title && !kind.layout.is_training;
  }
  last_position = position;
  if (std::exchange(launch, entry.launch) != entry.launch) entries_in_launch = 0;
  ++entries_in_launch;
  is_training |= kind.layout.is_training;
  only_follows_evaluations &= entry.follows_evaluation;
  is_among_epochs |= entry.is_among_epochs;
  mentions_epoch |= kind.layout.mentions_epoch;
  shows_optimiser |= kind.layout.shows_optimiser;
  has_step_meter |= kind.layout.has_step_meter;
  for (const Slot& slot : kind.layout.slots) {
    // Some trainers print a throughput of 0 throughout, unless an option makes them measure it.
    const bool is_unmeasured = slot.quantity == Quantity::throughput && entry[slot.quantity] == 0;
    if (!slots[slot.quantity] && !is_unmeasured) slots[slot.quantity] = slot;
  }
  if (entry[Quantity::clock] && !has(Quantity::clock)) slots[Quantity::clock].emplace();
  titled_passes.add(entry);
  for (const Slot& rival : kind.layout.rival_losses) {
    if (std::ranges::count(rival_losses, rival.name) == 0 && rival_losses.size() < kMostStreams)
      rival_losses.push_back(rival.name);
  }
  const std::optional<double> step = entry[Quantity::step];
  has_steps |= step.has_value();
  has_epochs |= entry[Quantity::epoch].has_value();
  const std::optional<double> epochs = entry[Quantity::planned_epochs];
  is_in_last_epoch = epochs && entry[Quantity::epoch] >= epochs;
  is_in_first_epoch = epochs && entry[Quantity::epoch] == 1 && !is_in_last_epoch;
  has_advanced |= step_ && step > step_;
  if (entries == 1 || step < step_ || !has_advanced) ++passes;
  if (step && step == step_ && entry[Quantity::epoch] == epoch_) {
    has_other_loss_ |= !is_bar && loss_ && entry[Quantity::loss] && entry[Quantity::loss] != loss_;
    return;
  }
  ++records;
  alternation.add(entry);
  loss_ = entry[Quantity::loss];
  repeats_an_epoch |= epoch_ && entry[Quantity::epoch] == epoch_;
  spans_epochs |= epoch_ && entry[Quantity::epoch] > epoch_;
  follow_time(entry);
  follow_duration(entry);
  clock_ = entry[Quantity::clock];
  step_ = step;
  epoch_ = entry[Quantity::epoch];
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
  }
  time_ = time;
}

void Stream::follow_duration(const Entry& entry) {
  const std::optional<double> time = entry[duration()];
  if (!time || *time <= 0) return;
  shortest_duration_ = std::min(*time, shortest_duration_.value_or(*time));
  if (const std::optional<double> clock = entry[Quantity::clock]; clock && clock_)
    single_steps_ += std::abs((*clock - *clock_) * 1000 - *time) < *time / 4 ? 1 : 0;
  if (first_clock_) durations_ += *time;
  if (!first_clock_) first_clock_ = entry[Quantity::clock];
}

/// Hardly any step takes less than a millisecond, so a time below 1 is in seconds. A higher one
/// needs timestamps or a meter to settle it.
AssumedUnit Stream::assumed_unit() const {
  const double longest_likely_step = has_step_meter ? 30e3 : 1e3;
  constexpr double kFarTooLong = 20;
  if (!has(duration()) || !slots[duration()]->lacks_unit) return AssumedUnit::seconds;
  if (duration() == Quantity::time && time_scope() == TimeScope::run_so_far)
    return AssumedUnit::seconds;
  if (first_clock_ && clock_ > first_clock_) {
    const double elapsed = (*clock_ - *first_clock_ + 1) * 1000;
    return durations_ > kFarTooLong * elapsed ? AssumedUnit::milliseconds : AssumedUnit::seconds;
  }
  const bool is_one_step = has_steps || has(Quantity::step_time);
  return is_one_step && shortest_duration_ >= longest_likely_step ? AssumedUnit::unknown
                                                                  : AssumedUnit::seconds;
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
  // A time that is called `elapsed` and does not grow was measured from the last record.
  if (whole_intervals_ > 0 || (whole_intervals_ == 0 && is_named_so && !has_step_meter))
    return TimeScope::since_last_record;
  if (has_steps && !only_ends_passes_ && slots[Quantity::time]->names_epoch)
    return TimeScope::unknown;
  // In Keras's `144/144 - 26s`, the time has no name and covers the epoch.
  if (only_ends_passes_ && slots[Quantity::time]->name == "s") return TimeScope::since_last_record;
  const bool logs_each_step = !skips_steps_ && !only_ends_passes_;
  return whole_intervals_ < 0 || logs_each_step ? TimeScope::step : scope_without_clock();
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
         (assumed_unit() == AssumedUnit::unknown ||
          (!has(Quantity::step_time) && time_scope() == TimeScope::unknown));
}

bool Stream::is_stopwatch() const {
  return time_scope() == TimeScope::run_so_far && falls_ == 0 && *time_ > 1.5 * *first_time_;
}

const Stream* Streams::add(const LineKind& kind, const Entry& entry) {
  const double total = entry[Quantity::planned_steps].value_or(0);
  auto found = std::ranges::find_if(streams_, [&](const Stream& stream) {
    // tqdm stops printing a total once the count has passed it.
    const bool overruns = total == 0 && stream.is_bar && stream.last_position == position_ &&
                          entry[Quantity::step] > stream.total;
    const bool fits =
        overruns || std::abs(stream.total - total) <= kTotalTolerance * std::abs(total);
    return fits && stream.key == kind.key;
  });
  if (found == streams_.end()) {
    if (streams_.size() == kMostStreams) return nullptr;
    streams_.emplace_back().key = kind.key;
    found = std::prev(streams_.end());
  }
  if (total != 0) found->total = total;
  if (choice_.loss != nullptr && choice_.loss->last_position > found->last_position) ++found->turns;
  found->add(kind, entry, ++position_);
  choose(*found);
  return &*found;
}

const Stream* Streams::best_speed() const {
  const Stream* loss = choice_.loss;
  if (loss != nullptr && loss->has_named_speed() && !loss->has_unclear_speed()) return loss;
  const Stream* best = choice_.speed;
  if (best != nullptr && !times_training(*best, loss)) best = nullptr;
  for (const Stream& stream : streams_) {
    if (times_training(stream, loss) && (best == nullptr || is_better_speed(stream, *best)))
      best = &stream;
  }
  // A bare `time` beside the loss is less certain than a speed with a name on another line.
  const bool is_certain = best != nullptr && best->has_named_speed() &&
                          (!best->is_bar || (loss != nullptr && loss->has_unclear_speed()));
  return loss != nullptr && loss->has_speed() && !is_certain ? loss : best;
}

void Streams::choose_timer() {
  choice_.stopwatch = choice_.epoch_timer = nullptr;
  const Stream* loss = choice_.loss;
  if (choice_.speed != nullptr || loss == nullptr || loss->has(Quantity::time) ||
      loss->has(Quantity::clock))
    return;
  const auto find = [&](auto suits) {
    const auto found = std::ranges::find_if(streams_, suits);
    return found != streams_.end() ? &*found : nullptr;
  };
  choice_.stopwatch = find([](const Stream& one) { return one.turns >= 2 && one.is_stopwatch(); });
  if (choice_.stopwatch != nullptr) return;
  choice_.epoch_timer = find([&](const Stream& one) { return times_epochs(one, *loss); });
  if (choice_.epoch_timer != nullptr) return;
  // If the records were buffered, the lines with timestamps would not take turns with them.
  choice_.stopwatch = find([](const Stream& one) {
    return one.has(Quantity::clock) && one.turns >= 2 && one.turns + 1 >= one.entries;
  });
}

void Streams::choose(const Stream& changed) {
  const Stream*& loss = choice_.loss;
  if (changed.has(Quantity::loss) && (loss == nullptr || is_better_loss(changed, *loss)))
    loss = &changed;
  if (&changed == loss) {
    for (Stream& stream : streams_) stream.surrounds_a_loss |= stream.is_running();
  }
  const Stream* speed = choice_.speed = best_speed();
  const bool speed_is_finer =
      speed != nullptr && (loss == nullptr || (speed->has_advanced && !loss->has_steps));
  choice_.steps = speed_is_finer ? speed : loss;
  choice_.has_unmarked_evaluations =
      choice_.steps != nullptr && choice_.steps->alternation.has_evaluations();
  choice_.has_titled_evaluations = loss != nullptr && loss->titled_passes.are_evaluations();
  choose_timer();
  const Stream* timed = speed != nullptr ? speed : loss;
  if (timed == nullptr) return;
  choice_.time_scope = timed->time_scope();
  choice_.unit = timed->assumed_unit();
}

std::vector<std::string> Streams::ambiguous_losses() const {
  const Stream* chosen = choice_.loss;
  if (chosen == nullptr || has_whole_loss(*chosen)) return {};
  std::vector<std::string> names{chosen->slots[Quantity::loss]->name};
  names.insert(names.end(), chosen->rival_losses.begin(), chosen->rival_losses.end());
  for (const Stream& stream : streams_) {
    if (!stream.has(Quantity::loss) || 2 * stream.records <= chosen->records) continue;
    const std::string& name = stream.slots[Quantity::loss]->name;
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  if (names.size() == 1) names.clear();
  return names;
}

}  // namespace runbench::general
