#include "passes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace runbench::general {

/// One series of losses mostly falls. Two interleaved series rise at every change to the higher
/// one. The losses of two batches rise too, but change places at random.
bool EpochPairs::add(double epoch, double loss) {
  const bool is_second = epoch == epoch_;
  if (is_second) {
    is_refuted_ |= ++records_of_epoch_ > 2;
    ++pairs_;
    const bool rises = loss > loss_;
    rises_within_ += rises ? 1 : 0;
    crossings_ += std::exchange(has_risen_, rises) != rises ? 1 : 0;
    // Each change of mind makes the parser report all records again, so this is asked rarely.
    constexpr std::int64_t kFewestPairsOfNoise = 16;
    if (pairs_ >= kFewestPairsOfNoise && std::has_single_bit(static_cast<std::uint64_t>(pairs_)))
      is_noise_ =
          3 * crossings_ > pairs_ && 3 * std::max(rises_within_, rises_between_) < 2 * pairs_;
    is_found_ |= pairs_ >= 2 && 2 * std::max(rises_within_, rises_between_) > pairs_;
  } else {
    is_refuted_ |= epoch > epoch_ && records_of_epoch_ == 1;
    records_of_epoch_ = 1;
    rises_between_ += epoch_ && loss > loss_ ? 1 : 0;
  }
  epoch_ = epoch;
  loss_ = loss;
  return is_second;
}

/// A few batches of an evaluation may well fall by chance.
bool Passes::Pass::clearly_falls() const {
  constexpr double kFewestLosses = 6;
  return losses.count >= kFewestLosses && losses.falls();
}

/// A new model begins with about the loss that the last one began with.
bool Passes::Pass::begins_like(const Pass& training) const {
  const scan::Trend& old = training.losses;
  const double distance = std::abs(losses.first - old.first);
  return distance < old.first / 4 && distance <= std::abs(losses.first - old.level) &&
         (old.level < old.first / 2 || first.follows_many_messages);
}

void Passes::add(Entry& entry) {
  if (evaluations_.empty()) {
    begin_pass(entry);
  } else if (entry.launch != pass_.first.launch || entry.follows_start_up) {
    end_pass();
    earlier_ = {};
    begin_pass(entry);
  } else if (is_copy_of_other_rank(entry)) {
    entry.pass = evaluations_.size() - 1;
    return;
  } else if (begins_pass(entry)) {
    earlier_.titles_alternate &=
        !(entry.follows_title && pass_.first.follows_title &&
          entry[Quantity::epoch] == pass_.epoch && pass_.may_be_evaluation);
    end_pass();
    begin_pass(entry);
  }
  entry.pass = evaluations_.size() - 1;
  const std::optional<double> loss = entry[Quantity::loss];
  if (loss && entry[Quantity::epoch] && !entry[Quantity::step]) {
    const bool had_evaluations = pairs_.have_evaluations();
    entry.repeats_epoch = pairs_.add(*entry[Quantity::epoch], *loss);
    revisions_ += had_evaluations != pairs_.have_evaluations() ? 1 : 0;
  }
  const bool has_earlier_records = pass_.records > 0;
  extend_pass(entry);
  if (pass_.may_be_evaluation) set_work(judge(true), has_earlier_records);
}

/// Ranks run ahead of each other, so a pass follows only the rank that began it.
bool Passes::is_copy_of_other_rank(const Entry& entry) const {
  if (entry[Quantity::rank] == pass_.first[Quantity::rank]) return false;
  return entry.form == pass_.first.form ||
         (work_ == Work::evaluation && entry[Quantity::step] == earlier_.training->count);
}

bool Passes::begins_pass(const Entry& entry) const {
  if (pass_.may_be_evaluation && entry[Quantity::epoch] != pass_.epoch) return true;
  const std::optional<double> count = entry[Quantity::step];
  if (!count || !pass_.count) return begins_pass_without_count(entry);
  // A log may hold only the last drawing of each bar.
  if (count == entry[Quantity::planned_steps] && count == pass_.first[Quantity::step])
    return entry.follows_title || entry[Quantity::loss] != pass_.last_loss;
  if (count < pass_.count) return true;
  // Training may count on from where it stopped.
  if (!pass_.may_be_evaluation || count <= earlier_.training->count) return false;
  return earlier_.training->shows_optimiser && !pass_.shows_optimiser ? entry.shows_optimiser
                                                                      : is_short();
}

/// Such a pass shows by a change of the fields, or by the first epoch that has a second record.
bool Passes::begins_pass_without_count(const Entry& entry) const {
  if (entry[Quantity::step]) return pass_.may_be_evaluation;
  if (pass_.may_be_evaluation)
    return entry.form != pass_.first.form && (is_known(entry.form) || entry.shows_optimiser);
  if (entry[Quantity::epoch] != pass_.epoch) return false;
  const std::int64_t records = pass_.records + (earlier_.training ? earlier_.training->records : 0);
  if (pass_.shows_optimiser && !entry.shows_optimiser) return records >= 2;
  if (records <= 2 || entry[Quantity::loss] == pass_.last_loss) return false;
  return (pass_.epoch > pass_.first[Quantity::epoch] && !pairs_.has_any()) ||
         (earlier_.forms.size() == 1 && !is_known(entry.form));
}

void Passes::begin_pass(const Entry& entry) {
  const std::optional<Pass>& training = earlier_.training;
  const std::optional<double> count = entry[Quantity::step];
  const bool is_titled =
      entry.follows_title && training && entry[Quantity::epoch] == training->epoch;
  const bool goes_on = count ? training && count > training->count : pass_.may_be_evaluation;
  pass_ = {.first = entry,
           .may_be_evaluation = training && !goes_on && entry[Quantity::epoch] == training->epoch};
  if (!earlier_.first_count) earlier_.first_count = count;
  earlier_.titles_alternate &= is_titled == (++earlier_.passes % 2 == 0);
  evaluations_.push_back(false);
  work_ = Work::training;
}

void Passes::extend_pass(const Entry& entry) {
  const std::optional<double> count = entry[Quantity::step];
  if (!pass_.may_be_evaluation) remember(entry.form);
  pass_.epoch = entry[Quantity::epoch];
  pass_.last_loss = entry[Quantity::loss];
  if (count && count == pass_.count) return;
  if (pass_.records == 1 && count && pass_.count) pass_.stride = *count - *pass_.count;
  pass_.count = count;
  ++pass_.records;
  pass_.shows_optimiser &= entry.shows_optimiser;
  if (const std::optional<double> loss = entry[Quantity::loss]; loss && std::isfinite(*loss))
    pass_.losses.add(*loss);
  pass_.pace.add(entry, count.value_or(static_cast<double>(pass_.records)));
}

/// Epochs are equally long. So an unclear short pass is an evaluation once it is over, unless it
/// follows another short one.
void Passes::end_pass() {
  const bool is_aside = pass_.count && is_short() && earlier_.whole_passes > 0 &&
                        !pass_.clearly_falls() && !pass_.first.follows_many_messages;
  Work work = pass_.may_be_evaluation ? judge(false) : Work::training;
  if (work == Work::unclear) work = is_aside ? Work::evaluation : Work::training;
  set_work(work, true);
  if (is_aside || (work == Work::evaluation && pass_.count && is_short())) {
    earlier_.short_count = pass_.count;
    earlier_.period = std::exchange(earlier_.whole_passes, 0);
  } else if (work == Work::training) {
    has_fallen_ |= pass_.losses.falls();
    ++earlier_.whole_passes;
    remember(pass_.first.form);
    earlier_.training = pass_;
  }
}

void Passes::set_work(Work work, bool has_earlier_records) {
  work_ = work == Work::unclear ? unclear_work_ : work;
  const bool is_evaluation = work_ == Work::evaluation;
  if (evaluations_.back() != is_evaluation && has_earlier_records) ++revisions_;
  evaluations_.back() = is_evaluation;
}

bool Passes::is_short() const {
  constexpr double kLongestShare = 0.8;
  return pass_.may_be_evaluation && earlier_.training->count &&
         pass_.count <= kLongestShare * *earlier_.training->count;
}

/// `is_last` is set unless a further pass has begun.
Work Passes::judge(bool is_last) const {
  const Pass& training = *earlier_.training;
  const Entry& first = pass_.first;
  if (training.shows_optimiser && !first.shows_optimiser && training.records >= 2 &&
      !first.follows_many_messages)
    return Work::evaluation;
  // Unless titles alternate, they are those of evaluations that print nothing.
  const bool has_risen = first[Quantity::loss] > training.last_loss;
  if (first.follows_title && earlier_.titles_alternate &&
      (earlier_.passes > 2 || has_risen || !is_last))
    return Work::evaluation;
  const bool is_launch = first.follows_many_messages && (first.shows_optimiser || has_same_total());
  if (first.says_training || first.is_announced_as_training || is_launch ||
      pass_.begins_like(training))
    return Work::training;
  if (!pass_.count) return judge_pass_without_count();
  // `Position` follows passes within a numbered epoch. A count that goes back only some of the way
  // comes from a checkpoint or a late rank.
  const double start = std::max({earlier_.first_count.value_or(0), training.stride, pass_.stride});
  if ((pass_.epoch && !first.follows_many_messages) || first[Quantity::step] > start)
    return Work::training;
  if (is_announced() && !first[Quantity::planned_steps] && !first.follows_many_messages &&
      pass_.count < training.count)
    return Work::evaluation;
  return is_short() ? judge_short_pass() : judge_whole_pass();
}

/// Such a pass is an evaluation, or else an epoch that was cut short.
Work Passes::judge_short_pass() const {
  const Pass& training = *earlier_.training;
  const Entry& first = pass_.first;
  const bool is_due = earlier_.whole_passes == earlier_.period;
  if (earlier_.whole_passes > 0 &&
      (is_due ? pass_.count <= earlier_.short_count : pass_.count == earlier_.short_count))
    return Work::evaluation;
  if (looks_different()) {
    const bool may_train = unclear_work_ == Work::training || pass_.clearly_falls() ||
                           first.follows_many_messages || has_same_total();
    return may_train ? Work::unclear : Work::evaluation;
  }
  if (has_same_total()) return Work::training;
  if (has_higher_losses() || (first.follows_closing && !training.first.follows_closing))
    return Work::unclear;
  return pass_.clearly_falls() || pass_.pace.is_like(training.pace) || pass_.shows_optimiser
             ? Work::training
             : Work::unclear;
}

/// An evaluation is rarely as long as an epoch, so it takes a sign to doubt such a pass.
Work Passes::judge_whole_pass() const {
  const Pass& training = *earlier_.training;
  const std::optional<double> total = pass_.first[Quantity::planned_steps];
  if (earlier_.passes == 2 && !total && !pass_.shows_optimiser && has_higher_losses() &&
      !pass_.first.follows_many_messages)
    return Work::unclear;
  if (pass_.losses.falls()) return Work::training;
  const bool has_sign = is_announced() || (total && !has_same_total());
  return looks_different() || (has_sign && !pass_.pace.is_like(training.pace)) ? Work::unclear
                                                                               : Work::training;
}

Work Passes::judge_pass_without_count() const {
  // `Position` sets aside a second record of an epoch that has such a label.
  const Entry& first = pass_.first;
  if (pass_.epoch &&
      (first.is_announced_as_evaluation || first.title != earlier_.training->first.title))
    return Work::training;
  const Pace& pace = earlier_.training->pace;
  if (pass_.pace.is_far_faster_than(pace) && unclear_work_ != Work::training)
    return Work::evaluation;
  return pass_.clearly_falls() || pass_.shows_optimiser || pass_.pace.is_like(pace) ? Work::training
                                                                                    : Work::unclear;
}

Work Passes::work_after(const Passes& earlier) const {
  const Pass& training =
      earlier.work_ == Work::evaluation ? *earlier.earlier_.training : earlier.pass_;
  if (has_fallen_ || pass_.clearly_falls() || pass_.begins_like(training)) return Work::training;
  const bool has_sign = training.shows_optimiser || pass_.first.is_announced_as_evaluation ||
                        pass_.pace.is_far_faster_than(training.pace);
  if (has_sign) {
    const bool may_train = unclear_work_ == Work::training || pass_.first.follows_many_messages;
    return may_train ? unclear_work_ : Work::evaluation;
  }
  return pass_.pace.is_like(training.pace) ? Work::training : unclear_work_;
}

void Passes::remember(std::size_t form) {
  constexpr std::size_t kMostForms = 16;
  if (!is_known(form) && earlier_.forms.size() < kMostForms) earlier_.forms.push_back(form);
}

bool Passes::is_known(std::size_t form) const {
  return std::ranges::find(earlier_.forms, form) != earlier_.forms.end();
}

bool Passes::looks_different() const {
  return !is_known(pass_.first.form) || pass_.pace.is_far_faster_than(earlier_.training->pace);
}

/// A message that came before a pass of training too says nothing about this one.
bool Passes::is_announced() const {
  return pass_.first.is_announced_as_evaluation &&
         !earlier_.training->first.is_announced_as_evaluation;
}

bool Passes::has_same_total() const {
  const std::optional<double> total = pass_.first[Quantity::planned_steps];
  return total && total == earlier_.training->first[Quantity::planned_steps];
}

bool Passes::has_higher_losses() const {
  constexpr double kClearlyHigher = 1.2;
  const double level = earlier_.training->losses.level;
  return level > 0 && pass_.losses.count >= 2 && pass_.losses.lowest > kClearlyHigher * level;
}

}  // namespace runbench::general
