// The keys, numbers and times of a log's lines.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "runbench/plugin/detail/blocks.hpp"

namespace runbench::detail {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Letters, digits and `_`: what may not touch a key or follow "nan".
constexpr bool is_word(char c) {
  return (c >= 'a' && c <= 'z') || is_digit(c) || c == '_' || (c >= 'A' && c <= 'Z');
}

/// Where the run of letters, digits, `_` and `/` starts that `text` ends in.
inline std::size_t start_of_key(std::string_view text) {
  std::size_t start = text.size();
  for (; start >= kBlockSize; start -= kBlockSize) {
    const Block bytes = block_at(text.data() + start - kBlockSize);
    const Block lower_case = bytes | 0x20;
    const Hits others(((lower_case < 'a') | (lower_case > 'z')) & ((bytes < '/') | (bytes > '9')) &
                      (bytes != '_'));
    if (others.any()) return start - kBlockSize + others.last() + 1;
  }
  while (start > 0 && (is_word(text[start - 1]) || text[start - 1] == '/')) --start;
  return start;
}

/// The unsigned numeral at the front of a text, such as `7`, `.5`, `1.5e-3` or `6,150.2`, read in
/// one pass.
class Numeral {
 public:
  explicit Numeral(std::string_view text)
      : begin_(text.data()), next_(begin_), end_(begin_ + text.size()) {
    skip_leading_zeros();
    take_digits();
    if (digits_ > 0 && digits_ <= 3 && *begin_ != '0') take_thousands();
    if (is_next('.') && (next_ != begin_ || is_digit_at(1))) take_fraction();
    if (next_ != begin_ && (is_next('e') || is_next('E'))) take_exponent();
  }

  /// 0 if there is no numeral.
  std::size_t size() const { return next_ - begin_; }
  std::uint32_t significant_digits() const { return static_cast<std::uint32_t>(digits_); }

  /// The nearest double, or NaN if it is out of range.
  double value() const {
    // A double holds such a mantissa and such a power exactly, so one operation rounds correctly.
    constexpr std::uint64_t kLargestExact = std::uint64_t{1} << 53U;
    constexpr int kSurelyFit = 19;
    static constexpr std::array kExactPowers{1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                             1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                             1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const auto power = static_cast<std::size_t>(exponent_ < 0 ? -exponent_ : exponent_);
    if (digits_ > kSurelyFit || mantissa_ > kLargestExact || power >= kExactPowers.size())
      return converted({begin_, size()}, is_grouped_);
    const auto mantissa = static_cast<double>(static_cast<std::int64_t>(mantissa_));
    return exponent_ < 0 ? mantissa / kExactPowers[power] : mantissa * kExactPowers[power];
  }

 private:
  bool is_next(char c) const { return next_ != end_ && *next_ == c; }
  bool is_digit_at(std::ptrdiff_t ahead) const {
    return ahead < end_ - next_ && is_digit(next_[ahead]);
  }

  void skip_leading_zeros() {
    while (is_next('0')) ++next_;
  }

  /// A mantissa that overflows is never used.
  void take_digits() {
    const char* digit = next_;
    std::uint64_t mantissa = mantissa_;
    for (; digit != end_ && is_digit(*digit); ++digit) mantissa = mantissa * 10 + (*digit - '0');
    mantissa_ = mantissa;
    digits_ += digit - next_;
    next_ = digit;
  }

  void take_thousands() {
    while (is_next(',') && is_digit_at(1) && is_digit_at(2) && is_digit_at(3) && !is_digit_at(4)) {
      ++next_;
      take_digits();
      is_grouped_ = true;
    }
  }

  void take_fraction() {
    const char* const first = ++next_;
    if (digits_ == 0) skip_leading_zeros();
    take_digits();
    exponent_ = first - next_;
  }

  void take_exponent() {
    constexpr std::ptrdiff_t kBeyondAnyDouble = 1'000'000'000;
    const char sign = end_ - next_ > 1 ? next_[1] : '\0';
    const std::ptrdiff_t lead = sign == '+' || sign == '-' ? 2 : 1;
    if (!is_digit_at(lead)) return;
    std::ptrdiff_t power = 0;
    for (next_ += lead; is_digit_at(0); ++next_)
      power = std::min(power * 10 + (*next_ - '0'), kBeyondAnyDouble);
    exponent_ += sign == '-' ? -power : power;
  }

  [[gnu::noinline]] static double converted(std::string_view text, bool is_grouped) {
    if (is_grouped) {
      std::string plain(text);
      std::erase(plain, ',');
      return converted(plain, false);
    }
    double value = std::numeric_limits<double>::quiet_NaN();
    std::from_chars(text.data(), text.data() + text.size(), value);
    return value;
  }

  const char* begin_;
  const char* next_;
  const char* end_;
  std::uint64_t mantissa_ = 0;
  std::ptrdiff_t digits_ = 0;
  std::ptrdiff_t exponent_ = 0;
  bool is_grouped_ = false;
};

/// Small enough to be returned in registers.
struct LeadingNumber {
  double value = 0;
  std::uint32_t size = 0;  ///< With the blanks before it; 0 if there is no number.
  std::uint32_t digits = 0;
};

/// `nan`, `inf` or `infinity`, in any letter case, but not the start of "info".
[[gnu::noinline]] inline LeadingNumber spelled_out(std::string_view text) {
  double value = 0;
  const char* const limit = text.data() + text.size();
  const auto [end, status] = std::from_chars(text.data(), limit, value);
  if (status != std::errc{} || text.front() == '-' || (end != limit && is_word(*end))) return {};
  return {value, static_cast<std::uint32_t>(end - text.data())};
}

[[gnu::flatten, gnu::noinline]] inline LeadingNumber leading_number(std::string_view text) {
  std::string_view rest = text;
  while (rest.starts_with(' ') || rest.starts_with('\t')) rest.remove_prefix(1);
  const bool negative = rest.starts_with('-');
  if (negative || rest.starts_with('+')) rest.remove_prefix(1);

  LeadingNumber number;
  if (const Numeral numeral(rest); numeral.size() == 0) {
    number = spelled_out(rest);
  } else if (const double value = numeral.value(); value >= 0) {
    number = {value, static_cast<std::uint32_t>(numeral.size()), numeral.significant_digits()};
  }
  if (number.size == 0) return {};
  return {negative ? -number.value : number.value,
          number.size + static_cast<std::uint32_t>(text.size() - rest.size()), number.digits};
}

/// Whether the 19 bytes are like `2025-06-04 11:02:37`, with a blank or a `T`.
inline bool has_shape_of_time(const char* text) {
  const Block least = block_at("0000-00-00 00:00");
  const Block most = block_at("9999-99-99T99:99");
  const Block found = block_at(text);
  return !Hits((found < least) | (found > most)).any() && (text[10] == ' ' || text[10] == 'T') &&
         text[16] == ':' && is_digit(text[17]) && is_digit(text[18]);
}

/// The value of a leading `.25` or `,25`, to nine places; otherwise 0.
inline double fraction_in(std::string_view text) {
  constexpr std::size_t kPlaces = 9;
  if (!text.starts_with('.') && !text.starts_with(',')) return 0;
  int numerator = 0;
  int denominator = 1;
  for (const char c : text.substr(1, kPlaces)) {
    if (!is_digit(c)) break;
    numerator = numerator * 10 + (c - '0');
    denominator *= 10;
  }
  return static_cast<double>(numerator) / denominator;
}

}  // namespace runbench::detail
