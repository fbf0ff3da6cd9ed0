#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>

#include <cstdlib>
#include <map>
#include <memory>
#include <new>
#include <tuple>
#include <type_traits>
#include <utility>

namespace runbench::measure {

/// An array that can grow to most of the memory. A vector holds its items twice while it grows,
/// whereas `realloc` moves the pages of a large block.
template <class Item>
class Column {
  static_assert(std::is_trivially_copyable_v<Item>);

 public:
  Column() = default;
  Column(Column&& other) noexcept { *this = std::move(other); }
  Column& operator=(Column&& other) noexcept {
    items_ = std::move(other.items_);
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, 0);
    return *this;
  }

  std::span<const Item> items() const { return {items_.get(), size_}; }

  void push_back(Item item) {
    if (size_ == capacity_) grow();
    items_.get()[size_++] = item;
  }

 private:
  struct Free {
    void operator()(Item* items) const { std::free(items); }
  };

  [[gnu::noinline]] void grow() {
    constexpr std::size_t kSmallest = 16;
    const std::size_t capacity = std::max(kSmallest, 2 * capacity_);
    void* const grown = std::realloc(items_.get(), capacity * sizeof(Item));
    if (grown == nullptr) throw std::bad_alloc();
    std::ignore = items_.release();
    items_.reset(static_cast<Item*>(grown));
    capacity_ = capacity;
  }

  std::unique_ptr<Item, Free> items_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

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
  Series(std::initializer_list<Sample> samples) {
    for (const Sample& sample : samples) push_back(sample);
  }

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

/// To save memory, only the steps to which the log may still go back are buffered.
inline Series Series::last_of_each_step() const {
  Series ordered;
  std::map<std::int64_t, Sample> open;
  for (const Sample& sample : *this) {
    if (sample.step < 0) continue;
    open.insert_or_assign(open.end(), sample.step, sample);
    for (; open.begin()->first < sample.step - largest_drop_; open.erase(open.begin()))
      ordered.push_back(open.begin()->second);
  }
  for (const auto& [step, sample] : open) ordered.push_back(sample);
  return ordered;
}

}  // namespace runbench::measure
