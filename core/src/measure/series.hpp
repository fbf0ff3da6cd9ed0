#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>

#include "measure/column.hpp"

namespace runbench::measure {

struct Sample {
  double value = 0;
  std::int64_t step = -1;  ///< It is -1 if there is no step, and at most `kMaxStep`.
  std::uint8_t digits = 0;
  bool is_warmup = false;
};

constexpr std::int64_t kMaxStep = std::int64_t{1} << 53U;

/// A metric's samples in the order of the log, at about ten bytes each: the value, a byte for the
/// digits and the warm-up, and the distance from the step before, in as few bytes as it needs.
class Series {
 public:
  class Iterator;

  Series() = default;
  Series(std::initializer_list<Sample> samples);

  void push_back(const Sample& sample);

  bool empty() const { return values().empty(); }
  std::size_t size() const { return values().size(); }
  std::span<const double> values() const { return values_.items(); }
  Iterator begin() const;
  std::default_sentinel_t end() const { return {}; }

  bool has_steps() const { return highest_step_ >= 0; }
  std::int64_t highest_step() const { return highest_step_; }

  /// Returns whether the steps only rise, or no sample has one.
  bool is_curve() const { return !has_steps() || rises_ == size(); }
  /// Returns the last sample of each step, in order of steps.
  Series last_of_each_step() const;

 private:
  static constexpr unsigned kPayloadBits = 7;
  /// In the first byte of a sample this bit marks warm-up, and in the others, that more follow.
  static constexpr std::uint8_t kFlag = 1U << kPayloadBits;
  static constexpr std::uint8_t kPayload = kFlag - 1;

  Column<double> values_;
  Column<std::uint8_t> marks_;
  std::int64_t latest_step_ = 0;
  std::int64_t highest_step_ = -1;
  std::size_t rises_ = 0;
  std::int64_t largest_drop_ = 0;  ///< How far a step ever was below the highest before it.
};

class Series::Iterator {
 public:
  explicit Iterator(const Series& series)
      : values_(series.values()), mark_(series.marks_.items().data()) {
    decode();
  }

  const Sample& operator*() const { return sample_; }
  bool operator==(std::default_sentinel_t /*end*/) const { return values_.empty(); }
  Iterator& operator++() {
    values_ = values_.subspan(1);
    decode();
    return *this;
  }

 private:
  void decode() {
    if (values_.empty()) return;
    sample_.value = values_.front();
    sample_.digits = *mark_ & kPayload;
    sample_.is_warmup = *mark_++ >= kFlag;
    std::uint64_t code = *mark_ & kPayload;
    for (unsigned shift = kPayloadBits; *mark_++ >= kFlag; shift += kPayloadBits)
      code |= static_cast<std::uint64_t>(*mark_ & kPayload) << shift;
    const auto distance = static_cast<std::int64_t>(code / 2);
    sample_.step += code % 2 == 0 ? distance : -distance;
  }

  std::span<const double> values_;
  const std::uint8_t* mark_;
  Sample sample_{.step = 0};
};

inline Series::Iterator Series::begin() const { return Iterator(*this); }

[[gnu::always_inline]] inline void Series::push_back(const Sample& sample) {
  const std::int64_t distance = sample.step - std::exchange(latest_step_, sample.step);
  if (sample.step > highest_step_) {
    highest_step_ = sample.step;
    ++rises_;
  } else if (sample.step >= 0) {
    largest_drop_ = std::max(largest_drop_, highest_step_ - sample.step);
  }
  values_.push_back(sample.value);
  marks_.push_back(std::min(sample.digits, kPayload) | (sample.is_warmup ? kFlag : 0));
  auto code = static_cast<std::uint64_t>(distance < 0 ? 1 - 2 * distance : 2 * distance);
  for (; code > kPayload; code >>= kPayloadBits)
    marks_.push_back(static_cast<std::uint8_t>(code | kFlag));
  marks_.push_back(static_cast<std::uint8_t>(code));
}

}  // namespace runbench::measure
