#pragma once

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>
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

}  // namespace runbench::measure
