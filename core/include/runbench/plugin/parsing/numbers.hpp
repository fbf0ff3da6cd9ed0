// Numbers as logs print them: `7`, `-1.5e-3`, `6,150.2`, `12.3k`, `nan`.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runbench/plugin/parsing/text.hpp"

namespace runbench {

/// A value and the precision that the log gave it.
struct Number {
  double value = 0;
  std::size_t digits = 0;  ///< The significant digits that were printed, or 0 if that is unknown.
};

namespace detail {

/// A number at the front of a text. It is small enough to be returned in registers.
struct Numeral {
  double value = 0;
  std::uint32_t digits = 0;
  std::uint32_t size = 0;  ///< It is 0 if the text starts with no number.
};

/// Reads a short number with no exponent, such as `7.25`, faster than `from_chars` does. A
/// double holds 15 digits exactly, so one division rounds correctly.
inline Numeral read_short_decimal(std::string_view text) {
  static constexpr std::array kPowersOfTen{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                           1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  std::uint64_t mantissa = 0;
  std::uint32_t digits = 0;
  const auto accumulate = [&](char c) {
    if (!scan::is_digit(c)) return false;
    mantissa = mantissa * 10 + (c - '0');
    digits += mantissa != 0 ? 1 : 0;
    return true;
  };
  std::string_view rest = text;
  if (scan::take_while(rest, accumulate).empty()) return {};
  std::size_t decimals = 0;
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    decimals = scan::take_while(rest, accumulate).size();
  }
  const auto size = static_cast<std::uint32_t>(text.size() - rest.size());
  if (size > kPowersOfTen.size() || rest.starts_with('e') || rest.starts_with('E')) return {};
  return {static_cast<double>(mantissa) / kPowersOfTen[decimals], digits, size};
}

/// Reads a number that has no sign and no thousands separators.
inline Numeral read_ungrouped(std::string_view text) {
  if (const Numeral numeral = read_short_decimal(text); numeral.size > 0) return numeral;
  double value = 0;
  const char* next = text.data();
  const char* const limit = next + text.size();
  const auto [end, status] = std::from_chars(next, limit, value);
  if (status != std::errc{} || *next == '-') return {};
  if (*next > '9' && end != limit && scan::is_word(*end)) return {};  // As in "info" or "nano".
  while (next != end && *next <= '0') ++next;
  std::uint32_t digits = 0;
  for (; next != end && *next <= '9'; ++next) digits += *next != '.' ? 1 : 0;
  return {value, digits, static_cast<std::uint32_t>(end - text.data())};
}

/// Reads `6,150.2`, given that the first comma is at `size`. It reads nothing if what stands around
/// that comma is not groups of thousands, as in `1,5` and `0,125`.
[[gnu::noinline]] inline Numeral read_grouped(std::string_view text, std::size_t size) {
  std::array<char, 64> joined{};
  const auto is_digit_at = [&](std::size_t at) {
    return at < text.size() && scan::is_digit(text[at]);
  };
  if (size > 3 || text[0] == '0' || !std::all_of(text.data(), &text[size], scan::is_digit))
    return {};
  text = text.substr(0, joined.size());
  char* end = std::copy_n(text.data(), size, joined.data());
  std::uint32_t commas = 0;
  for (; is_digit_at(size + 3) && text[size] == ',' && is_digit_at(size + 1) &&
         is_digit_at(size + 2) && !is_digit_at(size + 4);
       size += 4, ++commas)
    end = std::copy_n(&text[size + 1], 3, end);
  if (commas == 0) return {};
  for (; size < text.size() && text[size] > ' '; ++size) *end++ = text[size];
  const Numeral numeral = read_ungrouped({joined.data(), end});
  return {numeral.value, numeral.digits, numeral.size == 0 ? 0 : numeral.size + commas};
}

/// Returns the letters at the front of `text` and any slashes between them, as in `tokens/s`.
inline std::string_view leading_letters(std::string_view text) {
  if (text.starts_with("µs") || text.starts_with("μs")) return text.substr(0, 3);
  const auto is_letter = [&](std::size_t at) {
    return at < text.size() && scan::is_word(text[at]) && !scan::is_digit(text[at]);
  };
  std::size_t end = 0;
  while (is_letter(end) || (end > 0 && is_letter(end + 1) && text[end] == '/')) ++end;
  return text.substr(0, end);
}

/// Returns the word that follows a number after one space, unless it is the next value's key.
inline std::string_view detached_suffix(std::string_view text) {
  const std::string_view word = text.starts_with(' ') ? leading_letters(text.substr(1)) : "";
  if (word.empty()) return {};
  const std::string_view rest = scan::trimmed(text.substr(1 + word.size()));
  const bool is_key = rest.starts_with(':') || rest.starts_with('=');
  const bool has_value =
      !rest.empty() && scan::is_digit(rest[0]) && (word.size() == 1 || word == "min");
  return is_key || has_value ? "" : word;
}

/// Returns the power of 1000 that the suffix starts with, as in `k` and `Mtok/s`, or else 0.
inline int multiplier_of(std::string_view suffix) {
  if (suffix.empty()) return 0;
  const std::size_t found = std::string_view("KMGT").find(suffix[0] == 'k' ? 'K' : suffix[0]);
  if (found == std::string_view::npos || suffix.ends_with('B')) return 0;
  const bool counts_work =
      scan::is_any_of(suffix.substr(1, suffix.find('/') - 1),
                      {"", "t", "tps", "tok", "toks", "token", "tokens", "it", "items", "sample",
                       "samples", "img", "imgs", "images", "seq", "words", "wps"});
  return counts_work ? static_cast<int>(found) + 1 : 0;
}

/// Converts between two sizes of a unit. It drops the rounding error of binary fractions, so that
/// 1.1 s is exactly 1100 ms.
inline Number rescaled(Number number, double from, double to) {
  if (from == to) return number;
  constexpr double kRoundingError = 1e-14;
  const double value = from > to ? number.value * (from / to) : number.value / (to / from);
  const bool is_whole = std::abs(value - std::round(value)) < kRoundingError * std::abs(value);
  return {is_whole ? std::round(value) : value, number.digits};
}

}  // namespace detail

namespace scan {

/// Takes a number and any blanks before it, and leaves every letter after it in `text`. If there
/// is no number, `text` stays as it is.
inline std::optional<Number> take_plain_number(std::string_view& text) {
  std::string_view rest = text;
  take_while(rest, is_blank);
  const bool is_negative = rest.starts_with('-');
  if (is_negative || rest.starts_with('+')) rest.remove_prefix(1);
  detail::Numeral numeral = detail::read_ungrouped(rest);
  if (numeral.size == 0) return std::nullopt;
  if (numeral.size + 1 < rest.size() && rest[numeral.size] == ',' &&
      is_digit(rest[numeral.size + 1])) {
    if (const auto grouped = detail::read_grouped(rest, numeral.size); grouped.size > 0)
      numeral = grouped;
  }
  text = rest.substr(numeral.size);
  return Number{is_negative ? -numeral.value : numeral.value, numeral.digits};
}

/// Like `take_plain_number`, but also takes and applies a multiplier: `12.3k` is 12300. A unit, as
/// in `3.4GiB`, stays in `text`.
inline std::optional<Number> take_number(std::string_view& text) {
  const std::optional<Number> number = take_plain_number(text);
  if (!number) return std::nullopt;
  // After a space, other letters are too often a name, as in `step 3 G loss 0.5`.
  const bool may_be_detached = text.starts_with(" k") || text.starts_with(" M");
  const std::string_view suffix =
      may_be_detached ? detail::detached_suffix(text) : detail::leading_letters(text);
  const int power = detail::multiplier_of(suffix);
  if (power == 0) return number;
  const std::string_view rest = text.substr(may_be_detached ? 2 : 1);
  if (!rest.empty() && is_digit(rest.front())) return number;  // As in `2025-06-04T11:02`.
  text = rest;
  return detail::rescaled(*number, std::pow(1e3, power), 1);
}

/// Returns the number that is the whole of `text`, apart from blanks. It may have a multiplier.
inline std::optional<Number> number(std::string_view text) {
  const std::optional<Number> found = take_number(text);
  return trimmed(text).empty() ? found : std::nullopt;
}

/// Like `number`, but refuses a multiplier.
inline std::optional<Number> plain_number(std::string_view text) {
  const std::optional<Number> found = take_plain_number(text);
  return trimmed(text).empty() ? found : std::nullopt;
}

/// Returns the number as a step, if it is whole and not negative.
inline std::optional<std::int64_t> as_step(const std::optional<Number>& number) {
  if (!number || !(number->value >= 0 && number->value < 1e15)) return std::nullopt;
  const auto step = static_cast<std::int64_t>(number->value);
  return static_cast<double>(step) == number->value ? std::optional(step) : std::nullopt;
}

/// Returns the first argument of a call such as `tensor(2.5, device='cuda:0')` or
/// `np.float64(2.5)`. Any other text is returned as it is.
inline std::string_view unwrapped(std::string_view text) {
  std::string_view rest = text;
  const std::string_view name = take_while(rest, [](char c) { return is_word(c) || c == '.'; });
  if (name.empty() || is_digit(name[0]) || name[0] == '.' || !rest.starts_with('(')) return text;
  return rest.substr(1, rest.find_first_of(",)") - 1);
}

/// Whether the text stands for a value that was not measured, as `null`, `None` and `N/A` do.
inline bool is_placeholder(std::string_view text) {
  return is_any_of(lower_case(text.substr(0, text.find_last_not_of(",;|}) ") + 1)),
                   {"", "null", "none", "nil", "n/a", "na", "-", "--", "?"});
}

}  // namespace scan
}  // namespace runbench
