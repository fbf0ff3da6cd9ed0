// Reads a trace's JSON front to back, and keeps only the current event in memory.
//
// A JSON library would refuse real traces. PyTorch writes names and arguments without escaping
// them, so they can hold raw newlines, backslashes, quotes and invalid UTF-8, and it writes bare
// words such as N/A. This reader accepts those, and is strict about the structure around them.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "runbench/plugin/error.hpp"

namespace runbench::traces {

/// Every view that the cursor returns is valid until the next call of `release`.
class JsonCursor {
 public:
  /// The most text between two calls of `release`.
  static constexpr std::size_t kLargestValue = std::size_t{16} << 20U;
  static constexpr int kDeepestNesting = 64;

  /// `read` returns the next bytes, or none at the end. Errors call the text `source`.
  JsonCursor(std::function<std::string_view()> read, std::string source);

  /// Returns the next character that is not white space, without consuming it, or 0 at the end.
  char peek() {
    while (is_space(current())) ++at_;
    return text_[at_];
  }

  /// Reads an object. `visit(key)` must consume the member's value.
  void members(const auto& visit) {
    sequence('{', '}', [&] {
      const std::string_view name = key();
      visit(name);
    });
  }

  /// Reads an array. `visit()` must consume one item.
  void items(const auto& visit) { sequence('[', ']', visit); }

  /// Returns a string without its quotes and with its escapes still in it, or a number or a word.
  std::string_view scalar();

  void skip();
  /// Skips a value of any size, and calls `release`.
  void skip_and_release();

  /// Drops the text that has been consumed.
  void release();

  /// Returns the error for unexpected text here, or for the unexpected end of the text.
  Error malformed(std::string_view problem);

 private:
  static bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

  /// `text_` ends in a zero byte, so only that byte needs a check of the position.
  char current() { return text_[at_] != 0 || has_more() ? text_[at_] : '\0'; }
  /// Returns whether there is a character at the position, after reading more text if need be.
  bool has_more();

  void expect(char wanted) {
    if (peek() != wanted) throw malformed(std::string("expected '") + wanted + '\'');
    ++at_;
  }

  void sequence(char opening, char closing, const auto& visit) {
    expect(opening);
    if (++depth_ > kDeepestNesting) throw malformed("the values are nested too deeply");
    const char outer = std::exchange(closing_, closing);
    if (peek() != closing) {
      for (visit(); peek() == ','; visit()) ++at_;
    }
    expect(closing);
    closing_ = outer;
    --depth_;
  }

  std::string_view key();
  /// Moves past the next quote that is not escaped, and returns its position.
  std::size_t next_quote();
  /// Returns whether a value can end here. It consumes only white space.
  bool is_at_end_of_value();

  std::function<std::string_view()> read_;
  std::string source_;
  std::string text_;  ///< Its capacity is fixed, so that reading more leaves the views valid.
  std::string_view unread_;
  std::size_t at_ = 0;
  std::size_t released_ = 0;
  int depth_ = 0;
  char closing_ = 0;  ///< The bracket that ends the innermost array or object.
};

/// Returns the text that a string from `JsonCursor::scalar` stands for, as valid UTF-8.
std::string unescaped(std::string_view raw);

}  // namespace runbench::traces
