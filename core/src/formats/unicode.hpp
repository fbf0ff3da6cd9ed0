// Decodes text, and measures and lays it out for a terminal.
#pragma once

#include <iconv.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace runbench::formats {

/// Converts a file's bytes to UTF-8, a chunk at a time. A byte-order mark selects UTF-16 or UTF-32,
/// and is dropped. Text with no such mark is taken to be UTF-8 already.
class TextDecoder {
 public:
  /// The result is valid until the next call, and only as long as `bytes` is valid.
  std::string_view decode(std::string_view bytes);

 private:
  bool has_started_ = false;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, ::iconv_close};
  std::string input_;  ///< The start of a character whose end is in the next chunk.
  std::string output_;
};

/// Converts a whole file in the same way.
std::string decode_text(std::string bytes);

/// Returns the text with U+FFFD in place of each byte that is not valid UTF-8.
std::string valid_utf8(std::string_view text);

/// Returns valid UTF-8 on one line, with control characters escaped, so a terminal can show it.
std::string printable(std::string_view text);

/// Returns the number of columns that the text takes in a terminal.
std::size_t display_width(std::string_view text);

/// Cuts the text to at most `width` columns. It ends in "..." if any of it was dropped.
std::string shortened(std::string_view text, std::size_t width);

/// Aligns columns of text for a terminal. It makes the cells printable, and leaves out any row or
/// column whose cells are all empty.
class TextTable {
 public:
  enum class Align { left, right };

  /// Every column must have the same number of cells.
  void add_column(Align align, std::vector<std::string> cells);
  /// Returns a line, with no newline, for every row. This includes the empty rows.
  std::vector<std::string> lines() const;
  std::string text(std::string_view indent = "") const;

 private:
  struct Column {
    Align align;
    std::vector<std::string> cells;
    std::size_t width = 0;
  };
  std::vector<Column> columns_;
};

/// Breaks the text at spaces into lines of about `width`, and indents all lines but the first.
std::string wrapped(std::string_view text, std::size_t width, std::string_view indent);

}  // namespace runbench::formats
