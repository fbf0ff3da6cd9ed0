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

TEST(Scanner, FindsWhatTheStandardLibraryFinds) {
  std::mt19937_64 random(1);
  const auto text_of = [&](std::size_t most) {
    std::string text(random() % (most + 1), ' ');
    for (char& c : text) c = "ab[\xe9"[random() % 4];
    return text;
  };
  for (int trial = 0; trial < 100'000; ++trial) {
    const std::string text = text_of(70);
    const std::string marker = text_of(5);
    const std::size_t from = random() % (text.size() + 2);
    ASSERT_EQ(detail::find(text, marker, from), text.find(marker, from)) << text << ' ' << marker;

    std::string other = text;
    if (!other.empty()) other[random() % other.size()] = 'a';
    ASSERT_EQ(detail::is_same(text, other), text == other) << text << ' ' << other;
  }
}

TEST(Scanner, KeysOfAnyLengthEndAtAnyOtherByte) {
  for (int byte = 0; byte < 256; ++byte) {
    const auto c = static_cast<char>(byte);
    for (const std::size_t length : {1, 15, 16, 17, 40}) {
      const std::string tail(length, 'k');
      const std::string key = scan::is_word(c) || c == '/' ? std::string("x") + c + tail : tail;
      Words keys;
      scan::for_each_field(std::string(20, ' ') + 'x' + c + tail + ": 1",
                           [&](std::string_view found, Number) { keys.emplace_back(found); });
      ASSERT_EQ(keys, c == '.' ? Words{} : Words{key}) << byte;
    }
  }
}

TEST(Scanner, MatchesWholeKeys) {
  EXPECT_EQ(scan::field("val_loss: 1 loss: 2", "loss:")->value, 2);
  EXPECT_FALSE(scan::field("val_loss: 1", "loss:"));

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
}

}  // namespace
}  // namespace runbench::test
