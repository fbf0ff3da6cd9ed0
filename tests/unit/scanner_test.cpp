#include "runbench/plugin/scanner.hpp"

#include <fmt/format.h>

#include <random>

#include "support/workspace.hpp"

namespace runbench::test {
namespace {

TEST(Scanner, TakesNumbersAsLogsPrintThem) {
  struct Row {
    std::string_view why, text;
    double value;
    std::size_t digits;
    std::string_view rest;
  };
  const std::vector<Row> rows{
      {"padding", "  3.40GiB", 3.4, 3, "GiB"},
      {"thousands", "1,234,567.5 x", 1234567.5, 8, " x"},
      {"a comma that separates fields", "12, loss", 12, 2, ", loss"},
      {"a decimal comma is not a group", "1,5", 1, 1, ",5"},
      {"nor is one after a zero", "0,125", 0, 0, ",125"},
      {"exponent", "9.795121E+00 |", 9.795121, 7, " |"},
      {"signs", "-0.0050", -0.005, 2, ""},
      {"an exponent after thousands", "1,234e2-x", 123400, 4, "-x"},
      {"a multiplier", "12.3k tokens", 12300, 3, " tokens"},
      {"a multiplier after a space", "1.1 M", 1.1e6, 2, ""},
      {"a multiplier before a unit of work", "3Mtok/s", 3e6, 1, "tok/s"},
      {"a unit of memory is not a multiplier", "512MB", 512, 3, "MB"},
      {"nor is the next key", "5 k=3", 5, 1, " k=3"},
      {"nor a name", "5 G loss", 5, 1, " G loss"},
      {"nor the T of a time", "04T11:02", 4, 1, "T11:02"},
      {"infinity", "inf,", HUGE_VAL, 0, ","},
  };
  for (Row row : rows) {
    const std::optional<Number> number = scan::take_number(row.text);
    ASSERT_TRUE(number) << row.why;
    EXPECT_EQ(number->value, row.value) << row.why;
    EXPECT_EQ(number->digits, row.digits) << row.why;
    EXPECT_EQ(row.text, row.rest) << row.why;
  }
  for (std::string_view text : {"", "N/A", "info", "nano", "--1", "."})
    EXPECT_FALSE(scan::take_number(text)) << text;
}

TEST(Scanner, GivesTheNearestDouble) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 100'000; ++trial) {
    std::string text = std::to_string(random() >> (random() % 64));
    text.insert(random() % (text.size() + 1), "." + std::string(random() % 4, '0'));
    if (trial % 2 == 0) text += fmt::format("e{}", static_cast<int>(random() % 70) - 35);
    ASSERT_EQ(scan::number(text).value_or(Number{-1}).value, std::stod(text)) << text;
  }
  EXPECT_FALSE(scan::number("1e999"));
  EXPECT_EQ(scan::number("18,446,744,073,709,551,616")->value, 0x1p64) << "it wraps to 0";
}

TEST(Scanner, APlainNumberHasNoMultiplier) {
  EXPECT_EQ(scan::number(" 1.2k ")->value, 1200);
  EXPECT_FALSE(scan::number("1.2k tokens"));
  EXPECT_FALSE(scan::plain_number("1.2k"));
}

TEST(Scanner, FindsAFieldWhateverFollowsItsKey) {
  struct Row {
    std::string_view line, key;
    std::optional<double> wanted;
  };
  const std::vector<Row> rows{
      {"it 1", "it", 1},
      {"it=1", "it", 1},
      {"it = 1", "it", 1},
      {"it: 1", "it", 1},
      {"it=1", "it=", 1},
      {R"({"it": 1})", "it", 1},
      {"{'it': '1'}", "it", 1},
      {"it=1.5k", "it", 1500},
      {"split=7 items=8 it=1", "it", 1},  // The key is part of two longer ones.
      {"val_loss: 1 loss: 2", "loss:", 2},
      {"val_loss: 1", "loss:", {}},
      {"it=none", "it", {}},
  };
  for (const Row& row : rows) {
    const std::optional<Number> number = scan::field(row.line, row.key);
    EXPECT_EQ(number ? std::optional(number->value) : std::nullopt, row.wanted) << row.line;
  }
}

TEST(Scanner, VisitsOnlyTheKeysThatHaveNumbers) {
  Words keys;
  scan::for_each_field("12:30:01 api.py:14 step: 3 mfu: N/A tokens/s: 5",
                       [&](std::string_view key, Number) { keys.emplace_back(key); });
  EXPECT_THAT(keys, ElementsAre("step", "tokens/s"));
}

TEST(Scanner, ReadsRanksAndTimes) {
  EXPECT_EQ(scan::rank("[rank12]:text"), 12);
  EXPECT_EQ(scan::rank(" 3: text"), 3);
  EXPECT_EQ(scan::rank("2025-01-01 text"), -1);
  EXPECT_EQ(*scan::timestamp("[a-b] 2025-01-01T00:00:01.5Z") -
                *scan::timestamp("2024-12-31 23:59:59,250 -"),
            2.25);
  EXPECT_FALSE(scan::timestamp("2025-01-01 00:00"));
  EXPECT_EQ(scan::last_timestamp("2025-01-01T00:00:09Z 2025-01-01 00:00:07,5 - INFO -"),
            scan::timestamp("2025-01-01 00:00:07.5"));
}

}  // namespace
}  // namespace runbench::test
