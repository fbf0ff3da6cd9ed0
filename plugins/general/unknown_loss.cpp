#include "unknown_loss.hpp"

namespace runbench::general {

void UnknownLoss::add_loss() {
  constexpr std::size_t kMostCompanions = 256;
  has_loss_ = true;
  if (names_.empty()) return;
  if (companions_.size() < kMostCompanions) companions_.insert(names_.front());
  names_.clear();
  records_ = falls_ = 0;
  trains_ = false;
}

void UnknownLoss::add_record(const Layout& layout, const Skeleton& line, bool is_new_launch) {
  const Slot& field = layout.other_values.front();
  if (!has_loss_ || (!is_new_launch && companions_.contains(field.name))) return;
  const double value = field.read(line).value_or(Number()).value;
  if (names_.empty()) {
    for (const Slot& one : layout.other_values) names_.push_back(one.name);
    first_value_ = value_ = value;
  } else if (field.name != names_.front()) {
    return;
  }
  ++records_;
  falls_ += value < value_ ? 1 : 0;
  value_ = value;
  trains_ |= layout.shows_optimiser || (is_new_launch && layout.is_training);
}

/// One or two records may be a summary. Without any sign of training, the value must fall as a loss
/// does, since a later stage may as well be a test.
std::vector<std::string> UnknownLoss::candidates() const {
  constexpr double kHighestShare = 0.9;
  const bool falls = 3 * falls_ >= 2 * (records_ - 1) && value_ < kHighestShare * first_value_;
  return records_ > 2 && (trains_ || falls) ? names_ : std::vector<std::string>();
}

}  // namespace runbench::general
