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

/// A script's own lines may follow all of its bars, since only they are buffered.
bool trains_after(const Stream& stream, const Stream& loss, std::int64_t fewest_records) {
  return stream.outlasts(loss, fewest_records) && !loss.is_bar && stream.has(Quantity::loss) &&
         has_whole_loss(stream) && (stream.is_training || stream.shows_optimiser);
}

/// Of several launches or models the last one counts, even if its records have another form.
bool is_later_training(const Stream& stream, const Stream& other) {
  // One or two records may be a summary or a test.
  if (stream.launch > other.launch && stream.entries_in_launch > 2) return true;
  // Some trainers print each of the first steps, and then a rarer kind of record.
  if (trains_after(stream, other, 2) && stream.lead_over(other) > 0) return true;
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

/// `next` is the first line of another stream. Scores with no step may follow a single epoch.
bool shows_training(const Stream& stream, const Layout& next) {
  if (stream.records <= 2)
    return stream.shows_optimiser && next.has_score && !next.has(Quantity::step);
  return stream.is_training || stream.shows_optimiser || stream.work.shows_learning();
}

/// Where an epoch has few steps, a script may print one only after many epochs.
bool is_rarer_than_epochs(const Stream& steps, const Stream& epochs) {
  return epochs.records > 4 * steps.records && epochs.mentions_epoch && !epochs.has_steps &&
         !epochs.repeats_an_epoch && !epochs.is_summary &&
         epochs.first_position < steps.last_position;
}

/// Judges a stream that began after the last record of a training, and has no label.
Work work_of(const Stream& stream) {
  const Stream* before = stream.training_before;
  if (before == nullptr || !stream.has(Quantity::loss) || stream.is_training ||
      stream.shows_optimiser || stream.spans_epochs || stream.launch > before->launch ||
      before->last_position > stream.first_position)
    return Work::training;
  return stream.work.work_after(before->work);
}

/// The loss of each step is printed more often than any summary. A stream must have twice the
/// records to take over, so that two streams which alternate do not change places all the time.
bool is_better_loss(const Stream& stream, const Stream& other) {
  if (is_later_training(stream, other)) return true;
  if (const auto is_training = is_training_pass(stream, other)) return *is_training;
  const bool are_equally_frequent = std::abs(stream.records - other.records) <= 1;
  const std::int64_t most_records = std::max(stream.records, other.records);
  const auto quality = [&](const Stream& one) {
    const bool repeats = one.records >= 2;
    // Far rarer records with a step may describe a checkpoint that was saved or loaded.
    const bool counts_steps = repeats && one.has_steps &&
                              !is_rarer_than_epochs(one, &one == &stream ? other : stream) &&
                              (!one.repeats_a_loss || 2 * one.records > most_records);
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

/// Returns whether a loss was printed while the bar was running.
bool surrounds(const Stream& bar, const Stream& loss) {
  return bar.has_surrounded_a_loss || (bar.is_running() && loss.last_position >= bar.last_position);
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
  if (!stream.has_speed() || work_of(stream) != Work::training) return false;
  // With a loss of its own, it may be a test that has no label.
  if (stream.has(Quantity::loss) && !stream.is_bar &&
      (stream.has_steps || !stream.has(Quantity::step_time)))
    return false;
  if (loss == nullptr) return times_training_without_loss(stream);
  const bool alternates = stream.last_position > loss->first_position;
  if (stream.is_bar)
    return stream.is_training || surrounds(stream, *loss) ||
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

const Stream* Streams::add(const LineKind& kind, Entry& entry) {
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
    found = streams_.emplace(streams_.end());
    found->index = streams_.size() - 1;
    found->key = kind.key;
    found->work = Passes(unclear_work_);
    if (choice_.loss != nullptr && shows_training(*choice_.loss, kind.layout))
      found->training_before = choice_.loss;
  }
  if (total != 0) found->total = total;
  if (const Stream* loss = choice_.loss) {
    if (loss->last_position > found->last_position) found->begin_turn();
    found->has_surrounded_a_loss = surrounds(*found, *loss);
  }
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

void Streams::choose_loss(Stream& changed) {
  const Stream*& loss = choice_.loss;
  if (!changed.has(Quantity::loss) || &changed == loss) return;
  if (loss != nullptr && (!is_better_loss(changed, *loss) || work_of(changed) != Work::training))
    return;
  changed.training_before = nullptr;
  loss = &changed;
}

const Stream* Streams::unclear_end() const {
  const auto found = std::ranges::find_if(streams_, [&](const Stream& stream) {
    return work_of(stream) == Work::unclear && is_better_loss(stream, *choice_.loss);
  });
  return found != streams_.end() ? &*found : nullptr;
}

/// Timers in the records count first, then the other lines of the log, and then the time's size.
AssumedUnit Streams::unit_of(const Stream& timed) const {
  if (!timed.needs_unit()) return AssumedUnit::seconds;
  const TimeUnit& evidence = timed.time_unit();
  AssumedUnit unit = evidence.by_timers();
  for (const Stream& other : streams_) {
    if (unit != AssumedUnit::unknown) return unit;
    if (!other.has(other.duration()) || other.slots[other.duration()]->lacks_unit ||
        other.last_position < timed.first_position)
      continue;
    if (other.has(Quantity::step_time)) {
      unit = evidence.by_step_time(other.latest_duration());
    } else if (other.is_training || other.mentions_epoch ||
               other.slots[Quantity::time]->rank == kRankOfTimeSoFar) {
      unit = evidence.by_total_time(other.total_time());
    }
  }
  if (unit != AssumedUnit::unknown) return unit;
  const bool is_of_epochs = !timed.has_steps && !timed.has(Quantity::step_time) &&
                            (timed.has_epochs || timed.mentions_epoch ||
                             (timed.is_training && !timed.has(Quantity::loss)));
  constexpr double kLongestEpoch = 6 * 3600;
  constexpr double kLongestStepOfAMeter = 30;
  const double limit = is_of_epochs           ? kLongestEpoch
                       : timed.has_step_meter ? kLongestStepOfAMeter
                                              : 0;
  const std::optional<Slot>& rate = timed.slots[Quantity::throughput];
  return evidence.by_size(limit, rate ? &*rate : nullptr);
}

void Streams::choose(Stream& changed) {
  choose_loss(changed);
  const Stream* loss = choice_.loss;
  changed.unit = unit_of(changed);
  for (const Stream* chosen : {loss, choice_.speed}) {
    if (chosen != nullptr && chosen != &changed) streams_[chosen->index].unit = unit_of(*chosen);
  }
  const Stream* speed = choice_.speed = best_speed();
  const bool speed_is_finer =
      speed != nullptr && (loss == nullptr || (speed->has_advanced && !loss->has_steps));
  choice_.steps = speed_is_finer ? speed : loss;
  choice_.revisions = (loss != nullptr ? loss->work.revisions() : 0) +
                      (speed != nullptr ? speed->work.revisions() : 0);
  choose_timer();
  const Stream* timed = speed != nullptr ? speed : loss;
  if (timed == nullptr) return;
  choice_.time_scope = timed->time_scope();
  choice_.unit = (choice_.epoch_timer != nullptr ? choice_.epoch_timer : timed)->unit;
}

std::vector<std::string> Streams::outlasted_losses() const {
  constexpr std::int64_t kFewestRecords = 5;
  const Stream& chosen = *choice_.loss;
  const std::string& name = chosen.slots[Quantity::loss]->name;
  for (const Stream& stream : streams_) {
    if (trains_after(stream, chosen, kFewestRecords) && !stream.lead_over(chosen) &&
        stream.slots[Quantity::loss]->name != name && !stream.slots[Quantity::loss]->is_described())
      return {stream.slots[Quantity::loss]->name, name};
  }
  return {};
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
