#include "unknown_loss.hpp"

#include <algorithm>

#include "entries.hpp"

namespace runbench::general {
namespace {

constexpr std::size_t kMostSeries = 256;

/// A count such as `Horizon step` or `sampling step` belongs to other work.
bool names_plain_step(const std::string& name) {
  constexpr std::string_view kCounts =
      "step steps iter iters iteration iterations it itr batch batches minibatch update updates";
  constexpr std::string_view kNeutral =
      "train training trainer global num total info root main the at in of on for after";
  return !name.empty() && scan::Words(name).has_only(kCounts, kNeutral);
}

}  // namespace

void UnknownLoss::add_loss(const Slot& loss) {
  if (loss_.empty()) series_.clear();
  if (loss_ != loss.name) loss_ = loss.name;
  first_scored_epoch_.reset();
  has_scored_epochs_ = false;
  if (series_.empty()) return;
  for (const auto& [name, series] : series_) {
    if (companions_.size() < kMostSeries) companions_.insert(name);
  }
  series_.clear();
}

void UnknownLoss::add_record(const Layout& layout, const Skeleton& line, const Entry& entry,
                             bool is_new_launch) {
  const Slot& field = layout.other_values.front();
  if ((!is_new_launch && companions_.contains(field.name)) ||
      (series_.size() == kMostSeries && !series_.contains(field.name)))
    return;
  Series& series = series_[field.name];
  const auto counters = std::pair(entry[Quantity::epoch], entry[Quantity::step]);
  if (series.names.empty()) {
    for (const Slot& one : layout.other_values) series.names.push_back(one.name);
    series.values.resize(series.names.size());
    series.is_announced_as_evaluation = entry.is_announced_as_evaluation;
  } else if (counters > series.counters) {
    const Slot* step = layout.find(Quantity::step);
    series.has_advanced = true;
    series.counts_like_training |=
        counters.first > series.counters.first || (step != nullptr && names_plain_step(step->name));
  }
  series.counters = counters;
  for (std::size_t i = 0; i < std::min(series.values.size(), layout.other_values.size()); ++i)
    series.values[i].add(layout.other_values[i].read(line).value_or(Number()).value);
  series.trains |=
      layout.shows_optimiser || layout.says_training || (is_new_launch && layout.is_training);
}

void UnknownLoss::add_scores(const Entry& entry) {
  if (!first_scored_epoch_) first_scored_epoch_ = entry[Quantity::epoch];
  has_scored_epochs_ |= entry[Quantity::epoch] > first_scored_epoch_;
}

/// A launch need not print anything first, and its loss need not fall. So any records that count
/// epochs or steps may be one. Without such a counter, a value must fall as a loss does.
bool UnknownLoss::Series::may_be_launch() const {
  if (std::ranges::none_of(values, &Trend::varies)) return false;
  if (has_advanced && (trains || (counts_like_training && !is_announced_as_evaluation)))
    return true;
  return !is_announced_as_evaluation && std::ranges::any_of(values, [](const Trend& trend) {
    return trend.size() > 2 && trend.falls() &&
           trend.first() - trend.lowest() > std::abs(trend.first()) / 5;
  });
}

std::vector<std::string> UnknownLoss::candidates() const {
  std::vector<std::string> names;
  for (const auto& [name, series] : series_) {
    if (series.may_be_launch() && (series.has_advanced || !loss_.empty()))
      names.insert(names.end(), series.names.begin(), series.names.end());
  }
  if (names.empty() && has_scored_epochs_) names.emplace_back("none");
  if (!names.empty() && !loss_.empty()) names.push_back(loss_);
  return names;
}

}  // namespace runbench::general
