// Numbers as logs print them: `7`, `-1.5e-3`, `6,150.2`, `12.3k`, `nan`.
#pragma once

#include <algorithm>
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

/// Takes a number that has no sign and no thousands separators.
inline std::optional<Number> take_unsigned(std::string_view& text) {
  Number number;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), number.value);
  if (status != std::errc{} || text.front() == '-') return std::nullopt;
  const std::string_view numeral(text.data(), end);
  text.remove_prefix(numeral.size());
  // The start of "info" or "nano" is not a number.
  if (!std::isfinite(number.value) && !text.empty() && scan::is_word(text[0])) return std::nullopt;
  for (const char c : numeral) {
    if (c > '9') break;  // A letter starts the exponent.
    if (c > '0' || (c == '0' && number.digits > 0)) ++number.digits;
  }
  return number;
}

/// Takes a comma with exactly three digits after it, and returns those.
inline std::optional<std::string_view> take_thousands(std::string_view& text) {
  if (!text.starts_with(',')) return std::nullopt;
  std::string_view rest = text.substr(1);
  const std::string_view digits = scan::take_while(rest, scan::is_digit);
  if (digits.size() != 3) return std::nullopt;
  text = rest;
  return digits;
}

/// Like `take_unsigned`, but also reads `6,150.2`.
inline std::optional<Number> take_grouped(std::string_view& text) {
  std::string_view rest = text;
  const std::string_view lead = scan::take_while(rest, scan::is_digit);
  if (!rest.starts_with(',') || lead.empty() || lead.size() > 3 || lead.front() == '0')
    return take_unsigned(text);
  std::string joined(lead);
  while (const auto digits = take_thousands(rest)) joined += *digits;
  std::string_view tail = rest;
  joined += scan::take_while(tail, [](char c) {
    return scan::is_digit(c) || c == '.' || c == 'e' || c == 'E' || c == '+' || c == '-';
  });
  std::string_view unused = joined;
  const std::optional<Number> number = take_unsigned(unused);
  text.remove_prefix(text.size() - tail.size() - unused.size());
  return number;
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
  const std::optional<Number> number = detail::take_grouped(rest);
  if (!number) return std::nullopt;
  text = rest;
  return Number{is_negative ? -number->value : number->value, number->digits};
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
