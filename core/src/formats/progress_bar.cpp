#include "formats/progress_bar.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/quantity.hpp"

namespace runbench::formats {
namespace {

constexpr std::array<std::string_view, 6> kBarGlyphs{"━", "╸", "╺", "█", "░", "─"};

/// The characters of a count, which tqdm may scale, as in `1.5k`.
constexpr std::string_view kCountCharacters = "0123456789.kMGT";

std::optional<double> bar_count(std::string_view text) {
  const std::optional<Number> count = number_in(text);
  return count && std::isfinite(count->value) ? std::optional(count->value) : std::nullopt;
}

/// Whether the text starts with tqdm's elapsed time, as in ` [00:01<` or ` [1:02:03,`.
bool starts_with_elapsed_time(std::string_view text) {
  if (!text.starts_with(" [")) return false;
  const std::string_view time = text.substr(2, text.find_first_not_of("0123456789:", 2) - 2);
  const std::string_view rest = text.substr(2 + time.size());
  return scan::contains(time, ":") && (rest.starts_with('<') || rest.starts_with(','));
}

bool is_beside_a_bar(std::string_view before, std::string_view after) {
  if (starts_with_elapsed_time(after)) return true;
  before = scan::trimmed(before);
  after = scan::trimmed(after);
  const auto touches = [&](std::string_view glyph) {
    return before.ends_with(glyph) || after.starts_with(glyph);
  };
  return (before.ends_with('|') && scan::contains(before, "%|")) || after.starts_with("[=") ||
         after.starts_with("[>") || after.starts_with("[..") ||
         std::ranges::any_of(kBarGlyphs, touches);
}

std::string_view rate_after_count(std::string_view text) {
  if (!starts_with_elapsed_time(text)) return {};
  const std::string_view rest = scan::after(text, ",").value_or("");
  return scan::trimmed(rest.substr(0, rest.find_first_of(",]")));
}

/// The bar whose count ends at `end`, which is at a slash or at the `it` of a bar with no total.
std::optional<ProgressBar> bar_with_count_before(std::string_view line, std::size_t end) {
  const std::size_t start = line.substr(0, end).find_last_not_of(kCountCharacters) + 1;
  const bool has_total = line[end] == '/';
  const std::size_t stop =
      has_total ? std::min(line.find_first_not_of(kCountCharacters, end + 1), line.size())
                : end + 2;
  const std::string_view label = line.substr(0, start);
  if (start == end || !is_beside_a_bar(label, line.substr(stop))) return std::nullopt;
  const auto count = bar_count(line.substr(start, end - start));
  const auto total = has_total ? bar_count(line.substr(end + 1, stop - end - 1)) : 0;
  if (!count || !total) return std::nullopt;
  return ProgressBar{label, *count, *total, rate_after_count(line.substr(stop))};
}

}  // namespace

std::optional<ProgressBar> progress_bar_in(std::string_view line) {
  constexpr int kMostSlashes = 16;  // This bounds the time that a very long line takes.
  std::optional<ProgressBar> last;  // Lightning's label, `Epoch 1/9`, touches its bar too.
  std::size_t slash = line.find('/');
  for (int tried = 0; tried < kMostSlashes && slash != std::string_view::npos; ++tried) {
    if (const auto bar = bar_with_count_before(line, slash)) last = bar;
    slash = line.find('/', slash + 1);
  }
  if (last) return last;
  const std::size_t unit = detail::find(line, "it [");
  return unit == std::string_view::npos ? std::nullopt : bar_with_count_before(line, unit);
}

double BarCounter::advance(const ProgressBar& bar) {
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

}  // namespace runbench::formats
