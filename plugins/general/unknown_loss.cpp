#include "unknown_loss.hpp"

#include <algorithm>
#include <cmath>

#include "entries.hpp"
#include "phrases.hpp"

namespace runbench::general {
namespace {

constexpr std::size_t kMostSeries = 256;

}  // namespace

void UnknownLoss::add_loss(const Slot& loss, bool has_epochs) {
  has_loss_without_epochs_ = !has_epochs;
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
        counters.first > series.counters.first ||
        (step != nullptr && scan::names_plain_step(scan::Words(step->name)));
  }
  series.counters = counters;
  series.diverged_field.clear();
  for (std::size_t i = 0; i < std::min(series.values.size(), layout.other_values.size()); ++i) {
    const double value = layout.other_values[i].read(line).value_or(Number()).value;
    if (std::isfinite(value)) {
      series.values[i].add(value);
    } else {
      series.diverged_field = layout.other_values[i].name;
    }
  }
  ++series.records;
  series.has_speed |= layout.has_speed() || layout.has(Quantity::time);
  series.trains |=
      layout.shows_optimiser || layout.says_training || (is_new_launch && layout.is_training);
}

/// After a training that counted epochs, these may be the scores of its checkpoints.
void UnknownLoss::add_scores(const Entry& entry, bool is_new_launch) {
  if (!is_new_launch && !has_loss_without_epochs_) return;
  if (!first_scored_epoch_) first_scored_epoch_ = entry[Quantity::epoch];
  has_scored_epochs_ |= entry[Quantity::epoch] > first_scored_epoch_;
}

/// A launch need not print anything first, and its loss need not fall. So any records that count
/// epochs or steps may be one. Without such a counter, a value must fall as a loss does.
bool UnknownLoss::Series::may_be_launch() const {
  if (diverged_field.empty() && std::ranges::none_of(values, &scan::Trend::varies)) return false;
  if (has_advanced && (trains || (counts_like_training && !is_announced_as_evaluation)))
    return true;
  return !is_announced_as_evaluation && std::ranges::any_of(values, [](const scan::Trend& trend) {
    return trend.count > 2 && trend.falls() &&
           trend.first - trend.lowest > std::abs(trend.first) / 5;
  });
}

/// In a log with no known loss, the name is a sign too, and so is a speed beside the value.
bool UnknownLoss::may_hold_loss(const Series& series) const {
  if (!loss_.empty()) return series.may_be_launch();
  if (series.has_advanced && series.may_be_launch()) return true;
  if (series.is_announced_as_evaluation || (!series.has_speed && series.records < 3)) return false;
  return std::ranges::any_of(series.names, suggests_loss) ||
         (series.has_speed && (!series.diverged_field.empty() ||
                               std::ranges::any_of(series.values, &scan::Trend::varies)));
}

std::string UnknownLoss::diverged_field() const {
  for (const auto& [name, series] : series_) {
    if (may_hold_loss(series) && !series.diverged_field.empty()) return series.diverged_field;
  }
  return {};
}

std::vector<std::string> UnknownLoss::candidates() const {
  std::vector<std::string> names;
  for (const auto& [name, series] : series_) {
    if (may_hold_loss(series)) names.insert(names.end(), series.names.begin(), series.names.end());
  }
  if (names.empty() && has_scored_epochs_) names.emplace_back("none");
  if (!names.empty() && !loss_.empty()) names.push_back(loss_);
  return names;
}

}  // namespace runbench::general
