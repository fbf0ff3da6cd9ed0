// Picks numbers and fields out of log lines, several times as fast as a regular expression.
#pragma once

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "runbench/plugin/detail/blocks.hpp"
#include "runbench/plugin/detail/tokens.hpp"

namespace runbench {

/// A value and the precision that the log gave it.
struct Number {
  double value = 0;
  std::size_t digits = 0;  ///< Significant digits printed; 0 if unknown.
};

namespace scan {

using detail::is_digit;
using detail::is_word;  // A letter, a digit or `_`.

constexpr std::string_view trimmed(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

/// What follows the first `marker` in the line.
[[gnu::always_inline]] inline std::optional<std::string_view> after(std::string_view line,
                                                                    std::string_view marker) {
  const std::size_t found = detail::find(line, marker);
  if (found == std::string_view::npos) return std::nullopt;
  return line.substr(found + marker.size());
}

[[gnu::always_inline]] inline bool contains(std::string_view line, std::string_view marker) {
  return detail::find(line, marker) != std::string_view::npos;
}

/// Takes a number off the front of `text`, after any blanks: `7`, `-1.5e-3`, `6,150.2`, `nan`,
/// `inf`. If there is none, `text` stays as it is.
[[gnu::always_inline]] inline std::optional<Number> take_number(std::string_view& text) {
  const auto [value, size, digits] = detail::leading_number(text);
  if (size == 0) return std::nullopt;
  text.remove_prefix(size);
  return Number{value, digits};
}

/// The number that is the whole of `text`, blanks aside.
[[gnu::always_inline]] inline std::optional<Number> number(std::string_view text) {
  const auto [value, size, digits] = detail::leading_number(text);
  if (size == 0 || !trimmed(text.substr(size)).empty()) return std::nullopt;
  return Number{value, digits};
}

/// The number after a whole key: "loss:" finds `loss: 2.5`, but not `val_loss: 2.5`.
inline std::optional<Number> field(std::string_view line, std::string_view key) {
  for (std::size_t at = detail::find(line, key); at != std::string_view::npos;
       at = detail::find(line, key, at + 1)) {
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
  std::size_t done = 0;
  for (std::size_t colon = line.find(':'); colon != std::string_view::npos;) {
    const std::size_t start = std::max(done, detail::start_of_key(line.substr(0, colon)));
    const std::string_view key = line.substr(start, colon - start);
    const bool is_file_name = start > done && line[start - 1] == '.';
    std::string_view rest = line.substr(colon + 1);
    if (!key.empty() && !is_digit(key.front()) && !is_file_name) {  // Not 12:30, or train.py:40.
      if (const std::optional<Number> found = take_number(rest)) visit(key, *found);
    }
    done = line.size() - rest.size();
    colon = line.find(':', done);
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
  constexpr std::size_t kToSeconds = std::string_view("0000-00-00 00:00:00").size();
  for (std::size_t dash = line.find('-', 4); dash != std::string_view::npos;
       dash = line.find('-', dash + 1)) {
    const std::string_view text = line.substr(dash - 4);
    if (text.size() < kToSeconds) break;
    if (!detail::has_shape_of_time(text.data())) continue;
    const auto pair_at = [&](std::size_t at) {
      return (text[at] - '0') * 10 + (text[at + 1] - '0');
    };
    const std::chrono::sys_days day =
        std::chrono::year(pair_at(0) * 100 + pair_at(2)) / pair_at(5) / pair_at(8);
    const double seconds = static_cast<double>(day.time_since_epoch().count()) * 86400 +
                           pair_at(11) * 3600 + pair_at(14) * 60 + pair_at(17);
    return seconds + detail::fraction_in(text.substr(kToSeconds));
  }
  return std::nullopt;
}

}  // namespace scan
}  // namespace runbench
