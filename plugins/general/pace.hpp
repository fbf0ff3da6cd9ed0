// How long the steps of one pass over the data take, by whichever time or rate its records have.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "entries.hpp"

namespace runbench::general {

class Pace {
 public:
  /// `count` is the record's step, or else its number in the pass.
  void add(const Entry& entry, double count) {
    std::optional<double> time = entry[Quantity::step_time];
    if (const auto rate = entry[Quantity::throughput]; !time && rate > 0) time = 1 / *rate;
    if (!time) time = entry[Quantity::time];
    if (time > 0) {
      only_rises_ &= entry[Quantity::time] == time && (size_ == 0 || *time > last_time());
      times_.at(size_++ % times_.size()) = *time;
    }
    const std::optional<double> clock = entry[Quantity::clock];
    if (!clock && !time) return;
    last_ = {count, clock.value_or(0), time.value_or(0)};
    if (!first_) first_ = last_;
  }

  /// These return false unless both passes are timed well enough to tell.
  bool is_far_faster_than(const Pace& earlier) const {
    const auto own = range(earlier.adds_up());
    const auto other = earlier.range(earlier.adds_up());
    return own && other && 2 * own->most < other->least;
  }
  bool is_like(const Pace& earlier) const {
    constexpr double kTolerance = 1.4;
    const auto own = range(earlier.adds_up());
    const auto other = earlier.range(earlier.adds_up());
    return own && other && own->most < kTolerance * other->least &&
           other->most < kTolerance * own->least;
  }

 private:
  struct Reading {
    double count = 0;
    double clock = 0;
    double time = 0;
  };
  struct Range {
    double least;
    double most;
  };

  double last_time() const { return times_.at((size_ - 1) % times_.size()); }
  bool adds_up() const { return only_rises_ && size_ > 2 && last_.time > 1.5 * first_->time; }

  /// `is_time_so_far` is set if the records' time grows through the pass.
  std::optional<Range> range(bool is_time_so_far) const {
    if (size_ > 0 && !is_time_so_far) {
      std::vector times(times_.begin(), times_.begin() + std::min(size_, times_.size()));
      std::ranges::sort(times);
      const double median = times.at(times.size() / 2);
      return Range{median, median};
    }
    if (!first_ || last_.count <= first_->count) return std::nullopt;
    const double steps = last_.count - first_->count;
    const double span = is_time_so_far ? last_.time - first_->time : last_.clock - first_->clock;
    const double error = !is_time_so_far && span == std::floor(span) ? 1 : 0;
    return Range{(span - error) / steps, (span + error) / steps};
  }

  std::array<double, 5> times_{};  ///< The latest ones, so that start-up does not count.
  std::size_t size_ = 0;
  bool only_rises_ = true;
  std::optional<Reading> first_;
  Reading last_;
};

}  // namespace runbench::general
