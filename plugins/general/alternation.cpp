#include "alternation.hpp"

#include <algorithm>

namespace runbench::general {

void TitledPasses::add(const Entry& entry) {
  if (entry.begins_pass) alternate_ &= entry.is_in_titled_pass == (++passes_ % 2 == 0);
  has_risen_ |= entry.begins_pass && passes_ == 2 && entry[Quantity::loss] > loss_;
  loss_ = entry[Quantity::loss];
}

void Alternation::add(const Entry& entry) {
  const std::optional<double> loss = entry[Quantity::loss];
  if (is_refuted_ || !loss) return;
  if (const std::optional<double> step = entry[Quantity::step]) {
    follow_passes(*step, entry);
  } else if (const std::optional<double> epoch = entry[Quantity::epoch]) {
    follow_pairs(*epoch, *loss);
  }
}

/// Epochs are equally long. So a short pass between two longer ones is an evaluation, and so is
/// every second pass after it, as long as none gets further than that one did.
void Alternation::follow_passes(double step, const Entry& entry) {
  constexpr double kLongestShare = 0.8;
  const bool begins_launch = entry.launch != launch_ || entry.follows_many_messages;
  if (step < counter_ && !is_in_second_pass_) {
    is_refuted_ = begins_launch;
    is_in_second_pass_ = true;
    end_of_training_ = *counter_;
  } else if (is_in_second_pass_ && (step < counter_ || step > end_of_training_)) {
    is_refuted_ = *counter_ > kLongestShare * end_of_training_ ||
                  *counter_ != end_of_evaluation_.value_or(*counter_);
    is_in_second_pass_ = false;
    end_of_evaluation_ = counter_;
  }
  if (end_of_evaluation_ && step > *end_of_evaluation_)
    (is_in_second_pass_ ? is_refuted_ : is_found_) = true;
  counter_ = step;
  launch_ = entry.launch;
}

/// One series of losses mostly falls. Two interleaved series rise at every change to the higher
/// one.
void Alternation::follow_pairs(double epoch, double loss) {
  if (epoch == counter_) {
    is_refuted_ = ++records_of_epoch_ > 2;
    ++pairs_;
    rises_within_ += loss > loss_ ? 1 : 0;
    is_found_ |= pairs_ >= 2 && 2 * std::max(rises_within_, rises_between_) > pairs_;
  } else {
    is_refuted_ = epoch > counter_ && records_of_epoch_ == 1;
    records_of_epoch_ = 1;
    rises_between_ += counter_ && loss > loss_ ? 1 : 0;
  }
  counter_ = epoch;
  loss_ = loss;
}

}  // namespace runbench::general
