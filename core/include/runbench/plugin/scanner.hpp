// Picks single values out of a log's line. No function here throws. See parsing.hpp for the rest of
// the toolkit.
#pragma once

#include <charconv>
#include <chrono>
#include <optional>
#include <string_view>

#include "runbench/plugin/parsing/numbers.hpp"
#include "runbench/plugin/parsing/text.hpp"

namespace runbench::detail {

inline constexpr std::size_t kTimeSize = std::string_view("2025-06-04 11:02:37").size();

/// Whether a time may start here. At least `kTimeSize` characters must follow.
inline bool has_time_separators(const char* text) {
  return text[4] == '-' && text[7] == '-' && (text[10] == ' ' || text[10] == 'T') &&
         text[13] == ':' && text[16] == ':';
}

/// Reads the time at the front of `text`, which must have the right separators.
inline std::optional<double> leading_time(std::string_view text) {
  for (const int at : {0, 2, 5, 8, 11, 14, 17}) {
    if (!scan::is_digit(text[at]) || !scan::is_digit(text[at + 1])) return std::nullopt;
  }
  const auto pair_at = [&](std::size_t at) { return (text[at] - '0') * 10 + (text[at + 1] - '0'); };
  const std::chrono::sys_days day =
      std::chrono::year(pair_at(0) * 100 + pair_at(2)) / pair_at(5) / pair_at(8);
  const double seconds = static_cast<double>(day.time_since_epoch().count()) * 86400 +
                         pair_at(11) * 3600 + pair_at(14) * 60 + pair_at(17);

  std::string_view fraction = text.substr(kTimeSize, std::string_view(".123456789").size());
  if (!fraction.starts_with('.') && !fraction.starts_with(',')) return seconds;
  fraction.remove_prefix(1);
  int numerator = 0;
  int denominator = 1;
  for (const char c : scan::take_while(fraction, scan::is_digit)) {
    numerator = numerator * 10 + (c - '0');
    denominator *= 10;
  }
  return seconds + static_cast<double>(numerator) / denominator;
}

}  // namespace runbench::detail

namespace runbench::scan {

/// Returns the number after a whole key. The key "loss" finds `loss 2.5`, `loss: 2.5`, `loss=2.5`
/// and `"loss": 2.5`, but not `val_loss: 2.5`.
inline std::optional<Number> field(std::string_view line, std::string_view key) {
  const auto take_quote = [](std::string_view& text) {
    return take_mark(text, "\"") || take_mark(text, "'");
  };
  for (std::size_t at = line.find(key); at != std::string_view::npos; at = line.find(key, at + 1)) {
    if (at > 0 && is_word(line[at - 1]) && !key.empty() && is_word(key.front())) continue;
    std::string_view rest = line.substr(at + key.size());
    if (const std::optional<Number> found = take_number(rest)) return found;
    take_quote(rest);
    if (!take_mark(rest, "=") && !take_mark(rest, ":")) continue;
    take_quote(rest);
    if (const std::optional<Number> found = take_number(rest)) return found;
  }
  return std::nullopt;
}

/// Takes the text up to and including the next `key:` or `key=`, and returns the key. A key is a
/// run of letters, digits, `_` and `/`. Times and places such as `12:30` and `train.py:40` hold
/// none.
inline std::optional<std::string_view> take_key(std::string_view& text,
                                                std::string_view separators = ":=") {
  while (true) {
    const std::size_t separator =
        separators.size() == 1 ? text.find(separators[0]) : text.find_first_of(separators);
    if (separator == std::string_view::npos) return std::nullopt;
    std::string_view before(text.data(), separator);
    if (text[separator] == '=') before = trimmed(before);
    text.remove_prefix(separator + 1);

    std::size_t start = before.size();
    while (start > 0 && (is_word(before[start - 1]) || before[start - 1] == '/')) --start;
    const bool is_file_name = start > 0 && before[start - 1] == '.';
    if (start < before.size() && !is_digit(before[start]) && !is_file_name)
      return before.substr(start);
  }
}

/// Calls `visit(key, number)` for each `key: number` in the line.
template <class Visit>
void for_each_field(std::string_view line, Visit&& visit) {
  while (const std::optional<std::string_view> key = take_key(line, ":")) {
    if (const std::optional<Number> found = take_number(line)) visit(*key, *found);
  }
}

/// Returns the rank in a leading `[rank3]:` (torchrun) or `3: ` (srun --label), or else -1.
inline int rank(std::string_view line) {
  const bool bracketed = line.starts_with("[rank");
  line = bracketed ? line.substr(5) : trimmed(line);
  int found = -1;
  const auto [end, status] = std::from_chars(line.data(), line.data() + line.size(), found);
  const std::string_view rest(end, line.data() + line.size());
  const bool is_closed = bracketed ? rest.starts_with(']') : rest.starts_with(": ");
  return status == std::errc{} && found >= 0 && is_closed ? found : -1;
}

/// Returns the seconds since 1970 of the first `2025-06-04 11:02:37` in the line. The time may have
/// a `T` or a fraction. Its zone is unknown, so only differences between times mean anything.
inline std::optional<double> timestamp(std::string_view line) {
  for (; line.size() >= detail::kTimeSize; line.remove_prefix(1)) {
    if (!detail::has_time_separators(line.data())) continue;
    if (const std::optional<double> time = detail::leading_time(line)) return time;
  }
  return std::nullopt;
}

/// Returns the last timestamp in `head`, the part of a line before its message. That one is the
/// job's own, since Docker, Kubernetes or CI may put another in front of it.
inline std::optional<double> last_timestamp(std::string_view head) {
  for (std::size_t end = head.size(); end >= detail::kTimeSize; --end) {
    const std::size_t start = end - detail::kTimeSize;
    if (!detail::has_time_separators(&head[start])) continue;
    if (const std::optional<double> time = detail::leading_time(head.substr(start))) return time;
  }
  return std::nullopt;
}

}  // namespace runbench::scan
