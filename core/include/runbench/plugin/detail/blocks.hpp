// Looks at text sixteen bytes at a time. GCC and Clang turn this into the vector instructions of
// any processor.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace runbench::detail {

inline constexpr std::size_t kBlockSize = 16;
using Block [[gnu::vector_size(kBlockSize)]] = unsigned char;

inline Block block_at(const char* bytes) {
  Block block;
  std::memcpy(&block, bytes, sizeof block);
  return block;
}

/// For which bytes a comparison of blocks held.
class Hits {
 public:
  template <class Compared>
  explicit Hits(const Compared& compared) requires(sizeof(Compared) == kBlockSize) {
    using Halves [[gnu::vector_size(kBlockSize)]] = std::uint64_t;
    const auto halves = std::bit_cast<Halves>(compared);
    low_ = bits_of(halves[0]);
    high_ = bits_of(halves[1]);
  }

  bool any() const { return (low_ | high_) != 0; }

  /// The places of the first and the last. There must be one.
  std::size_t first() const {
    return (low_ != 0 ? std::countr_zero(low_) : 64 + std::countr_zero(high_)) / 8;
  }
  std::size_t last() const {
    return (127 - (high_ != 0 ? std::countl_zero(high_) : 64 + std::countl_zero(low_))) / 8;
  }
  void drop_first() {
    if (low_ == 0) high_ &= high_ - 1;
    low_ &= low_ - 1;
  }

 private:
  /// One bit for each of eight bytes, the lowest for the first.
  static std::uint64_t bits_of(std::uint64_t bytes) {
    if constexpr (std::endian::native == std::endian::big) bytes = __builtin_bswap64(bytes);
    return bytes & 0x0101010101010101U;
  }

  std::uint64_t low_;
  std::uint64_t high_;
};

// The searches are inlined since their markers are nearly always constants.

/// Compares only where the marker's first and last bytes are both in place.
[[gnu::always_inline]] inline std::size_t find_by_ends(std::string_view text,
                                                       std::string_view marker, std::size_t from) {
  const std::size_t last_start = text.size() - (marker.size() - 1 + kBlockSize);
  const auto head = static_cast<unsigned char>(marker.front());
  const auto tail = static_cast<unsigned char>(marker.back());
  // The last block overlaps the one before it, rather than the end of the text.
  for (std::size_t start = std::min(from, last_start);;
       start = std::min(start + kBlockSize, last_start)) {
    const char* const bytes = text.data() + start;
    for (Hits hits((block_at(bytes) == head) & (block_at(bytes + marker.size() - 1) == tail));
         hits.any(); hits.drop_first()) {
      const std::size_t at = start + hits.first();
      if (at >= from && std::memcmp(text.data() + at, marker.data(), marker.size()) == 0) return at;
    }
    if (start == last_start) return std::string_view::npos;
  }
}

/// Compares wherever the marker's first byte is, which is faster if that byte is rare.
[[gnu::always_inline]] inline std::size_t find_by_head(std::string_view text,
                                                       std::string_view marker, std::size_t from) {
  for (std::size_t at = text.find(marker.front(), from);
       at != std::string_view::npos && marker.size() <= text.size() - at;
       at = text.find(marker.front(), at + 1)) {
    if (std::memcmp(text.data() + at, marker.data(), marker.size()) == 0) return at;
  }
  return std::string_view::npos;
}

/// As `text.find(marker, from)`.
[[gnu::always_inline]] inline std::size_t find(std::string_view text, std::string_view marker,
                                               std::size_t from = 0) {
  if (marker.empty()) return text.find(marker, from);
  const bool is_common = marker[0] == ' ' || (marker[0] >= 'a' && marker[0] <= 'z');
  return is_common && text.size() >= marker.size() - 1 + kBlockSize
             ? find_by_ends(text, marker, from)
             : find_by_head(text, marker, from);
}

/// As `a == b`, without a call for the short names that logs have.
inline bool is_same(std::string_view a, std::string_view b) {
  const auto ends_agree = [&](auto word) {
    const std::size_t last = a.size() - sizeof word;
    return std::memcmp(a.data(), b.data(), sizeof word) == 0 &&
           std::memcmp(a.data() + last, b.data() + last, sizeof word) == 0;
  };
  if (a.size() != b.size()) return false;
  if (a.size() < 4 || a.size() > 32) return a == b;
  if (a.size() > 16) return ends_agree(Block{});
  return a.size() > 8 ? ends_agree(std::uint64_t{}) : ends_agree(std::uint32_t{});
}

}  // namespace runbench::detail
