#include "formats/quantity.hpp"

#include <gtest/gtest.h>

#include "formats/progress_bar.hpp"

namespace runbench::formats {
namespace {

TEST(Quantity, IsScaledOrConvertedOrElseRefused) {
  struct Row {
    const char* text;
    const char* unit;
    std::optional<double> wanted;
  };
  const std::vector<Row> rows{
      {"1.2k", "", 1200},
      {"1.1M tokens", "", 1.1e6},
      {"2.5 k", "", 2500},
      {"3ktok/s", "", 3000},
      {"1.1s", "ms", 1100},
      {"250 us", "ms", 0.25},
      {"2s/it", "it/s", 0.5},
      {"4it/s", "ms", 250},
      {"30720.00MiB(32.51%)", "GiB", 30},
      {"512M", "GiB", 0.5},  // For memory, the letter stands for a unit.
      {"7", "GiB", 7},
      {"37.15%", "", 37.15},
      {"100step: 2", "", 100},  // Two ranks' lines are glued together.
      {"100 M: 3", "", 100},    // The letter is the next key.
      {"120 min 100 max 130", "ms", 120},
      {"9ms", "GiB", {}},
      {"5m", "", {}},  // This may be minutes, thousandths or millions.
      {"1m30s", "s", {}},
      {"1,5", "", {}},
      {"1:30", "", {}},
      {"1.#INF", "", {}},
  };
  for (const Row& row : rows) {
    const std::optional<Number> number = number_in(row.text, row.unit);
    EXPECT_EQ(number ? std::optional(number->value) : std::nullopt, row.wanted) << row.text;
  }
}

TEST(ProgressBar, IsFoundInEachLibrarysForm) {
  const std::vector<std::pair<const char*, std::optional<double>>> rows{
      {" 15%|#▌  | 3/20 [00:01<00:05,  3.10it/s]", 3},
      {"Epoch 1/9:  15% 3/20 [00:01<00:05,  3.10it/s, loss=2]", 3},
      {"12it [00:03,  4.00it/s]", 12},
      {" 15%|#   | 1.50k/10.0k [00:01<00:05, 1.5kit/s]", 1500},
      {"Epoch 1/9 ━━━╸━━━━━ 3/20 0:00:01 • 0:00:05", 3},
      {" 3/20 ━━━━━━━━ 5s 300ms/step", 3},
      {" 3/20 [==>.......] - ETA: 5s", 3},
      {"retrying 3/20 [connection refused]", {}},
      {"saved on 12/31 to /data/3/20", {}},
  };
  for (const auto& [line, count] : rows) {
    const std::optional<ProgressBar> bar = progress_bar_in(line);
    EXPECT_EQ(bar ? std::optional(bar->count) : std::nullopt, count) << line;
  }
}

TEST(ProgressBar, AdvancesOnlyBeyondItsEarlierDrawings) {
  struct Row {
    const char* why;
    double count, total, wanted;
  };
  const std::vector<Row> rows{
      {"the first drawing", 0, 10, 0},
      {"several steps at once", 4, 10, 4},
      {"a repaint", 4, 10, 0},
      {"a rank that lags", 3, 10, 0},
      {"the leading rank", 4, 10, 0},
      {"an inner bar", 2, 5, 2},
      {"the outer bar again", 10, 10, 6},
      {"the next epoch", 2, 10, 2},
  };
  BarCounter counter;
  for (const Row& row : rows)
    EXPECT_EQ(counter.advance({.count = row.count, .total = row.total}), row.wanted) << row.why;
}

}  // namespace
}  // namespace runbench::formats
