#include "position.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace runbench::general {
namespace {

constexpr std::int64_t kHighestStep = 1'000'000'000'000'000;

std::optional<std::int64_t> count_of(const Entry& entry, Quantity quantity) {
  constexpr double kHighest = 1e12;
  const std::optional<double> value = entry[quantity];
  if (!value || *value < 0 || *value > kHighest) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

}  // namespace

Position::Move Position::advance(const Entry& entry) {
  const Counters next{count_of(entry, Quantity::step),
                      count_of(entry, Quantity::planned_steps),
                      count_of(entry, Quantity::epoch),
                      count_of(entry, Quantity::planned_epochs),
                      entry[Quantity::rank],
                      entry[Quantity::loss],
                      entry[Quantity::clock],
                      entry.launch,
                      entry.title,
                      count_of(entry, Quantity::bare_count)};
  // Only the second record shows that a number without a name is the count.
  if (records_ == 1 && next.count && !latest_.count)
    first_.count = latest_.count = latest_.bare_count;
  Move move = step_ >= 0 ? move_to(next, entry) : Move::forward;
  if (begins_third_pass(next) && move == Move::aside) move = Move::forward;
  has_repeats_ |= move == Move::repeat;
  if (move == Move::repeat) return move;
  if (move == Move::aside) {
    is_in_evaluation_ |= next.epoch && next.epoch == latest_.epoch && next.rank == latest_.rank &&
                         next.count <= first_.count && !has_repeats_;
    return move;
  }
  if (move == Move::restart) *this = {};
  go_to(next, entry.has_rounded_step);
  return move;
}

Position::Move Position::move_to(const Counters& next, const Entry& entry) const {
  const bool is_relaunched = entry.follows_start_up || next.launch != latest_.launch;
  // A launch that ended at its first step has left a count that the next one begins with.
  if (is_relaunched && records_ == 1 && next.count == latest_.count &&
      next.epoch == latest_.epoch && next.rank == latest_.rank && next.count)
    return Move::restart;
  const bool may_be_launch =
      is_relaunched || follows_long_pause(next) || has_first_loss_again(next);
  if (!next.count || !latest_.count)
    return move_without_count(next, may_be_launch, entry.is_announced_as_evaluation);
  return move_with_count(next, may_be_launch || entry.follows_many_messages);
}

/// A second pass within an epoch is an evaluation. Further ones show that the epoch's number is out
/// of date, as when the script's output is buffered and its bar is not.
bool Position::begins_third_pass(const Counters& next) {
  const std::optional<std::int64_t> previous = std::exchange(count_seen_, next.count);
  if (next.epoch != latest_.epoch) repeated_passes_ = 0;
  const bool begins_pass =
      next.count && next.total && previous >= next.total && *next.count <= *next.total / 10 + 1;
  return begins_pass && next.epoch == latest_.epoch && ++repeated_passes_ >= 2;
}

bool Position::follows_long_pause(const Counters& next) const {
  constexpr double kAnHour = 3600;
  if (!next.clock || !latest_.clock || !clock_before_) return false;
  const double pause = *next.clock - *latest_.clock;
  // Only the time of day is known, so a pause of over 12 hours shows as a step back.
  return std::abs(pause) > std::max(kAnHour, 10 * (*latest_.clock - *clock_before_));
}

/// A new epoch goes on from the loss that the last one reached, but a new model does not.
bool Position::has_first_loss_again(const Counters& next) const {
  if (!next.count || next.count != first_.count || !next.loss || !first_.loss || !latest_.loss)
    return false;
  // The further the loss has fallen, the less exactly it needs to come back.
  const double tolerance = *latest_.loss < *first_.loss / 10 ? 0.2 : 0.02;
  return std::abs(*next.loss - *first_.loss) < tolerance * *first_.loss &&
         *latest_.loss < *first_.loss / 2;
}

/// `is_announced` is set if a message before the record says that an evaluation begins.
Position::Move Position::move_without_count(const Counters& next, bool may_be_launch,
                                            bool is_announced) const {
  if (next.epoch == latest_.epoch) {
    if (may_be_launch && !next.count && next.epoch == first_.epoch) return Move::restart;
    // A number that never changed, such as that of the batches, tells records apart as a title
    // does.
    const bool has_other_title =
        next.title != latest_.title ||
        (records_ > 1 && all_have_one_bare_count_ && next.bare_count != latest_.bare_count);
    if (next.epoch && !next.count && (is_announced || has_other_title)) return Move::aside;
    const bool is_copy =
        next.rank != latest_.rank || (next.epoch && next.loss && next.loss == latest_.loss);
    return is_copy ? Move::repeat : Move::forward;
  }
  if (next.epoch > latest_.epoch || !next.epoch) return Move::forward;
  if (next.rank != latest_.rank) return Move::aside;
  return next.epoch <= first_.epoch ? Move::restart : Move::resume;
}

Position::Move Position::move_with_count(const Counters& next, bool follows_messages) const {
  if (next.epoch > latest_.epoch) return Move::forward;
  const bool is_same_epoch = next.epoch == latest_.epoch;
  if (is_same_epoch && is_in_evaluation_) return Move::aside;
  if (next.count > latest_.count && (is_same_epoch || next.rank == latest_.rank))
    return is_same_epoch || !has_repeats_ ? Move::forward : Move::aside;
  if (is_same_epoch && next.count == latest_.count) {
    // A notebook keeps only the last drawing of each epoch's bar.
    const bool is_next_bar = !next.epoch && next.count == next.total &&
                             first_.count == next.count && next.loss != latest_.loss &&
                             next.rank == latest_.rank;
    return is_next_bar ? Move::forward : Move::repeat;
  }
  return next.rank != latest_.rank ? Move::aside : move_back(next, follows_messages);
}

Position::Move Position::move_back(const Counters& next, bool follows_messages) const {
  const bool is_at_start =
      next.count <= std::max(first_.count.value_or(0), stride_) || has_finished_pass();
  if (!next.epoch && is_at_start) {
    const bool is_next_epoch =
        next.total ? has_finished_pass() || !follows_messages : !follows_messages;
    return is_next_epoch ? Move::forward : Move::restart;
  }
  const bool is_first_epoch = next.epoch <= first_.epoch;
  // No rank lags by whole epochs, so this is another fit, whose first records may have had no loss.
  if (is_at_start && is_first_epoch && next.epoch && latest_.epoch > *next.epoch + 1)
    return Move::restart;
  if (!follows_messages) {
    if (has_repeats_ || (next.epoch && next.epoch == latest_.epoch)) return Move::aside;
  } else if (next.epoch && next.epoch == latest_.epoch && has_finished_pass()) {
    return Move::aside;
  }
  return is_at_start && is_first_epoch ? Move::restart : Move::resume;
}

void Position::go_to(const Counters& next, bool is_rounded) {
  const bool begins_pass = next.count && latest_.count && next.count <= latest_.count;
  uncounted_ = begins_pass && !latest_.total ? stride_ - 1 : 0;
  if (step_ < 0) {
    first_ = next;
    step_ = next.count.value_or(next.epoch.value_or(1));
    gap_ = stride_ = std::max<std::int64_t>(next.count ? step_ : 1, 1);
    if (next.total && next.count > *next.total / 2) stride_ = 1;
  } else if (is_rounded) {
    gap_ = stride_;  // The records go on at the interval that the exact counts showed.
    step_ = std::min(step_ + gap_, kHighestStep);
  } else if (!next.count || !latest_.count) {
    gap_ = stride_ =
        next.epoch && latest_.epoch ? std::max<std::int64_t>(*next.epoch - *latest_.epoch, 1) : 1;
    step_ += gap_;
  } else {
    counts_within_epochs_ |= next.count <= latest_.count && next.epoch > latest_.epoch;
    gap_ = std::max<std::int64_t>(steps_until(next), 1);
    if (next.count > latest_.count) stride_ = *next.count - *latest_.count;
    step_ = std::min(step_ + gap_, kHighestStep);
  }
  ++records_;
  counts_from_zero_ |= next.count == 0;
  is_alone_in_epoch_ = records_ == 1 || next.epoch != latest_.epoch;
  all_have_one_bare_count_ &= next.bare_count == first_.bare_count;
  is_in_evaluation_ = false;
  clock_before_ = std::exchange(latest_, next).clock;
}

/// Returns the number of steps from the latest record to the next. Both must have a count.
std::int64_t Position::steps_until(const Counters& next) const {
  constexpr std::int64_t kMostEpochs = 1000;
  // Records that are an epoch or more apart leave out whole passes.
  if (counts_within_epochs_ && is_alone_in_epoch_ && latest_.epoch && next.epoch > latest_.epoch &&
      latest_.total >= latest_.count)
    return std::min(*next.epoch - *latest_.epoch, kMostEpochs) * *latest_.total + *next.count -
           *latest_.count;
  if (next.count > latest_.count) return *next.count - *latest_.count;
  const std::int64_t unlogged = has_finished_pass() ? *latest_.total - *latest_.count : 0;
  return std::max<std::int64_t>(unlogged, 0) + *next.count;
}

bool Position::has_finished_pass() const {
  if (!latest_.count || !latest_.total) return false;
  return *latest_.count + stride_ > *latest_.total - (counts_from_zero_ ? 1 : 0);
}

bool Position::is_at_end() const {
  // An epoch's number may come after its records. The first of those then has none.
  if (!latest_.epochs || !first_.epoch) return has_finished_pass();
  const std::int64_t last_epoch = *latest_.epochs - (first_.epoch == 0 ? 1 : 0);
  if (!latest_.count) return latest_.epoch && *latest_.epoch + stride_ > last_epoch;
  return latest_.epoch >= last_epoch && (!latest_.total || has_finished_pass());
}

}  // namespace runbench::general
