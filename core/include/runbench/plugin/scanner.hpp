// Picks numbers and fields out of log lines, several times as fast as a regular expression.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace runbench {

/// A value and the precision that the log gave it.
struct Number {
  double value = 0;
  std::uint8_t digits = 0;  ///< Significant digits printed; 0 if unknown.
};

namespace scan {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Letters, digits and `_`: what may not touch a key or follow "nan".
constexpr bool is_word(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

constexpr std::string_view trimmed(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

/// What follows the first `marker` in the line.
inline std::optional<std::string_view> after(std::string_view line, std::string_view marker) {
  const std::size_t found = line.find(marker);
  if (found == std::string_view::npos) return std::nullopt;
  return line.substr(found + marker.size());
}

inline bool contains(std::string_view line, std::string_view marker) {
  return line.find(marker) != std::string_view::npos;
}

namespace detail {

/// The length of a leading "1,234,567", or 0 where the commas do not group thousands.
constexpr std::size_t grouped_length(std::string_view text) {
  const auto digits_from = [&](std::size_t start) {
    std::size_t end = start;
    while (end < text.size() && is_digit(text[end])) ++end;
    return end - start;
  };
  const std::size_t head = digits_from(0);
  if (head == 0 || head > 3 || text.front() == '0') return 0;
  std::size_t end = head;
  while (end < text.size() && text[end] == ',' && digits_from(end + 1) == 3) end += 4;
  return end == head ? 0 : end;
}

constexpr std::uint8_t significant_digits(std::string_view numeral) {
  int count = 0;
  for (const char c : numeral) {
    if (c == 'e' || c == 'E') break;
    if (is_digit(c) && (count > 0 || c != '0')) ++count;
  }
  return static_cast<std::uint8_t>(std::min(count, 255));
}

}  // namespace detail

/// Takes a number off the front of `text`, after any blanks: `7`, `-1.5e-3`, `6,150.2`, `nan`,
/// `inf`. If there is none, `text` stays as it is.
inline std::optional<Number> take_number(std::string_view& text) {
  std::string_view rest = text;
  while (!rest.empty() && (rest.front() == ' ' || rest.front() == '\t')) rest.remove_prefix(1);
  const bool negative = rest.starts_with('-');
  if (negative || rest.starts_with('+')) rest.remove_prefix(1);
  if (rest.empty() || rest.front() == '-') return std::nullopt;

  std::array<char, 64> ungrouped;  // NOLINT(*-member-init): written before it is read.
  std::string_view numeral = rest;
  std::size_t commas = 0;
  if (const std::size_t grouped = detail::grouped_length(rest); grouped > 0) {
    std::size_t size = 0;
    for (std::size_t i = 0; i < rest.size() && size < ungrouped.size(); ++i) {
      if (i >= grouped && rest[i] == ' ') break;
      if (i < grouped && rest[i] == ',') {
        ++commas;
      } else {
        ungrouped[size++] = rest[i];
      }
    }
    numeral = {ungrouped.data(), size};
  }

  double value = 0;
  const auto [end, status] =
      std::from_chars(numeral.data(), numeral.data() + numeral.size(), value);
  if (status != std::errc{}) return std::nullopt;
  numeral = {numeral.data(), end};
  rest.remove_prefix(numeral.size() + commas);
  const bool spelled_out = !is_digit(numeral.front()) && numeral.front() != '.';
  if (spelled_out && !rest.empty() && is_word(rest.front())) return std::nullopt;  // "info"
  text = rest;
  return Number{negative ? -value : value, detail::significant_digits(numeral)};
}

/// The number that is the whole of `text`, blanks aside.
inline std::optional<Number> number(std::string_view text) {
  const std::optional<Number> found = take_number(text);
  return trimmed(text).empty() ? found : std::nullopt;
}

/// The number after a whole key: "loss:" finds `loss: 2.5`, but not `val_loss: 2.5`.
inline std::optional<Number> field(std::string_view line, std::string_view key) {
  for (std::size_t at = line.find(key); at != std::string_view::npos; at = line.find(key, at + 1)) {
    if (at > 0 && is_word(line[at - 1]) && is_word(key.front())) continue;
    std::string_view rest = line.substr(at + key.size());
    if (const std::optional<Number> found = take_number(rest)) return found;
  }
  return std::nullopt;
}

/// Calls `visit(key, number)` for each `key: number` in the line, in one pass. A key is the run of
/// letters, digits, `_` and `/` before the colon.
template <class Visit>
void for_each_field(std::string_view line, Visit&& visit) {
  for (std::size_t colon = line.find(':'); colon != std::string_view::npos;
       colon = line.find(':')) {
    std::size_t start = colon;
    while (start > 0 && (is_word(line[start - 1]) || line[start - 1] == '/')) --start;
    const std::string_view key = line.substr(start, colon - start);
    const bool is_file_name = start > 0 && line[start - 1] == '.';
    line.remove_prefix(colon + 1);
    if (key.empty() || is_digit(key.front()) || is_file_name) continue;  // 12:30, train.py:40
    if (const std::optional<Number> found = take_number(line)) visit(key, *found);
  }
}

/// A number as a step: nothing unless it is whole and not negative.
inline std::optional<std::int64_t> as_step(const std::optional<Number>& number) {
  if (!number || !(number->value >= 0 && number->value < 1e15)) return std::nullopt;
  const auto step = static_cast<std::int64_t>(number->value);
  return static_cast<double>(step) == number->value ? std::optional(step) : std::nullopt;
}

/// The rank in a leading `[rank3]:` (torchrun) or `3: ` (srun --label), or -1.
inline int rank(std::string_view line) {
  const bool bracketed = line.starts_with("[rank");
  line = bracketed ? line.substr(5) : trimmed(line);
  int found = -1;
  const auto [end, status] = std::from_chars(line.data(), line.data() + line.size(), found);
  const std::string_view rest(end, line.data() + line.size());
  return status == std::errc{} && found >= 0 && rest.starts_with(bracketed ? "]" : ": ") ? found
                                                                                         : -1;
}

/// Seconds since 1970 for the first `2025-06-04 11:02:37` in the line, with a `T` or a fraction
/// too. The zone is unknown, so only differences mean anything.
inline std::optional<double> timestamp(std::string_view line) {
  constexpr std::string_view kShape = "0000-00-00 00:00:00";
  const auto fits = [](char c, char shape) {
    return shape == '0' ? is_digit(c) : c == shape || (shape == ' ' && c == 'T');
  };
  for (std::size_t dash = line.find('-', 4); dash != std::string_view::npos;
       dash = line.find('-', dash + 1)) {
    const std::string_view text = line.substr(dash - 4);
    if (text.size() < kShape.size() ||
        !std::equal(text.begin(), text.begin() + kShape.size(), kShape.begin(), fits))
      continue;
    const auto pair_at = [&](std::size_t at) {
      return (text[at] - '0') * 10 + (text[at + 1] - '0');
    };
    const std::chrono::sys_days day =
        std::chrono::year(pair_at(0) * 100 + pair_at(2)) / pair_at(5) / pair_at(8);
    double seconds = static_cast<double>(day.time_since_epoch().count()) * 86400 +
                     pair_at(11) * 3600 + pair_at(14) * 60 + pair_at(17);
    if (text.substr(kShape.size(), 1).find_first_of(".,") != 0) return seconds;
    double place = 0.1;
    for (std::size_t at = kShape.size() + 1; at < text.size() && is_digit(text[at]);
         ++at, place /= 10)
      seconds += place * (text[at] - '0');
    return seconds;
  }
  return std::nullopt;
}

}  // namespace scan
}  // namespace runbench
