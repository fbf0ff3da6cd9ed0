#pragma once

#include <string>
#include <vector>

namespace runbench::formats {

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
