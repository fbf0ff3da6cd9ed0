// The progress bars of tqdm, Rich and Keras.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <string_view>

#include "runbench/plugin/parsing/record.hpp"

namespace runbench::scan {

/// One drawing of a bar. Its views point into the line.
struct ProgressBar {
  std::string_view label;  ///< The text before the count, with the bar itself.
  double count = 0;
  double total = 0;               ///< It is 0 if the bar has none.
  std::optional<double> elapsed;  ///< tqdm's time so far, in seconds.
  std::string_view rate;          ///< tqdm's rate with its unit, such as `9.10it/s`, if it has one.
  std::string_view rest;          ///< The text after the count.

  bool is_finished() const { return total > 0 && count >= total; }
};

}  // namespace runbench::scan

namespace runbench::detail {

/// Reads tqdm's elapsed time at the front of `text`, as in ` [00:01<` or ` [1:02:03,`.
inline std::optional<double> elapsed_seconds(std::string_view text) {
  if (!text.starts_with(" [")) return std::nullopt;
  text.remove_prefix(2);
  double seconds = 0;
  int parts = 0;
  do {
    const auto part = scan::plain_number(scan::take_while(text, scan::is_digit));
    if (!part) return std::nullopt;
    seconds = seconds * 60 + part->value;
    ++parts;
  } while (scan::take_mark(text, ":"));
  const bool is_closed = text.starts_with('<') || text.starts_with(',');
  return parts > 1 && is_closed ? std::optional(seconds) : std::nullopt;
}

inline bool is_beside_a_bar(std::string_view before, std::string_view after) {
  constexpr std::array<std::string_view, 6> kGlyphs{"━", "╸", "╺", "█", "░", "─"};
  const auto touches = [&](std::string_view glyph) {
    return before.ends_with(glyph) || after.starts_with(glyph);
  };
  return (before.ends_with('|') && scan::contains(before, "%|")) || after.starts_with("[=") ||
         after.starts_with("[>") || after.starts_with("[..") ||
         std::ranges::any_of(kGlyphs, touches);
}

/// Reads the bar whose count ends at `end`, which is at a slash, or at the `it` of a bar with no
/// total.
inline std::optional<scan::ProgressBar> bar_with_count_before(std::string_view line,
                                                              std::size_t end) {
  constexpr std::string_view kCountCharacters = "0123456789.kMGT";  // tqdm may print `1.5k`.
  const std::size_t start = line.substr(0, end).find_last_not_of(kCountCharacters) + 1;
  if (start == end) return std::nullopt;
  const bool has_total = line[end] == '/';
  const std::size_t stop =
      has_total ? std::min(line.find_first_not_of(kCountCharacters, end + 1), line.size())
                : end + 2;
  scan::ProgressBar bar{.label = line.substr(0, start), .rest = line.substr(stop)};
  bar.elapsed = elapsed_seconds(bar.rest);
  if (!bar.elapsed && !is_beside_a_bar(scan::trimmed(bar.label), scan::trimmed(bar.rest)))
    return std::nullopt;
  const auto count = scan::number_in(line.substr(start, end - start));
  const auto total = has_total ? scan::number_in(line.substr(end + 1, stop - end - 1)) : Number();
  if (!count || !total || !std::isfinite(count->value + total->value)) return std::nullopt;
  bar.count = count->value;
  bar.total = total->value;
  const std::string_view rate = bar.elapsed ? scan::after(bar.rest, ",").value_or("") : "";
  bar.rate = scan::trimmed(rate.substr(0, rate.find_first_of(",]")));
  return bar;
}

}  // namespace runbench::detail

namespace runbench::scan {

/// Finds `15%|#  | 3/20 [00:01<00:05, 3.1it/s]`, `12it [00:03, 4.0it/s]`, `━━━ 3/20`, `3/20 ━━━`
/// or `3/20 [==>...]`, with any text before and after it.
inline std::optional<ProgressBar> progress_bar_in(std::string_view line) {
  constexpr int kMostSlashes = 16;  // This bounds the time that a long line takes.
  std::optional<ProgressBar> last;  // Lightning's label, `Epoch 1/9`, touches its bar too.
  std::size_t slash = line.find('/');
  for (int tried = 0; tried < kMostSlashes && slash != std::string_view::npos; ++tried) {
    if (const auto bar = detail::bar_with_count_before(line, slash)) last = bar;
    slash = line.find('/', slash + 1);
  }
  if (last) return last;
  const std::size_t unit = line.find("it [");
  return unit == std::string_view::npos ? std::nullopt : detail::bar_with_count_before(line, unit);
}

/// Reads the fields after a bar, such as `loss=2.5`, and adds those of `bar_count`, `bar_total`,
/// `bar_elapsed` and `bar_rate` that the bar shows. Returns whether the line has a bar.
inline bool read_progress_bar(std::string_view line, Record& record) {
  const std::optional<ProgressBar> bar = progress_bar_in(line);
  read_key_values(bar ? bar->rest : "", record);
  if (!bar) return false;
  record.add("bar_count").number = Number{bar->count};
  if (bar->total > 0) record.add("bar_total").number = Number{bar->total};
  if (bar->elapsed) record.add("bar_elapsed").number = Number{*bar->elapsed};
  if (number_in(bar->rate)) detail::read_quantity(bar->rate, record.add("bar_rate"));
  return true;
}

/// Tells a bar that advances from one that is only drawn again. Bars are told apart by their
/// totals, since a label may hold a time or a loss.
class BarCounter {
 public:
  /// Returns how far this drawing is beyond the earlier ones. A bar that starts again, as at each
  /// epoch, is counted from 0 again.
  double advance(const ProgressBar& bar) {
    constexpr std::size_t kMostBars = 1000;
    if (highest_counts_.size() > kMostBars) highest_counts_.clear();
    double& highest = highest_counts_[bar.total];
    // Any other count that is lower than the highest is that of a rank which lags behind.
    const bool starts_again = bar.count < highest && (bar.count <= 1 || highest == bar.total);
    if (starts_again) highest = 0;
    const double advance = std::max(bar.count - highest, 0.0);
    highest = std::max(highest, bar.count);
    return advance;
  }

 private:
  std::map<double, double> highest_counts_;  ///< The key is the bar's total.
};

}  // namespace runbench::scan
