// Separates a line into its numbers and the text around them. A trainer prints the same text at
// every step, so that text needs to be understood only once.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runbench/plugin/parsing/numbers.hpp"

namespace runbench::general {

// These characters stand for the numbers in a skeleton's text.
inline constexpr char kWhole = '\1';
inline constexpr char kReal = '\2';  ///< It also stands for `nan`, `inf` and `null`.

constexpr bool is_number(char c) { return c == kWhole || c == kReal; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

class Skeleton {
 public:
  /// With `has_decimal_comma`, the comma of `2,512` separates two numbers, as that of `2,5` does.
  void read(std::string_view line, bool has_decimal_comma = false);

  /// Returns the line without its numbers. Several blanks are one tab, and the glyphs that draw a
  /// progress bar are one `=`.
  std::string_view text() const { return text_; }

  std::string_view spelling(std::size_t index) const { return numbers_[index]; }
  /// Returns nothing for a word such as `null`.
  std::optional<Number> number(std::size_t index) const;
  /// Returns whether a comma and digits follow the number, which is not inside a list.
  bool may_have_decimals_next(std::size_t index) const;

 private:
  std::optional<Number> other_number(std::size_t index) const;

  std::string line_;
  std::string buffer_;
  // These point into the two strings above, so a copy must read a line before it is used.
  std::string_view text_;
  std::vector<std::string_view> numbers_;
};

}  // namespace runbench::general
