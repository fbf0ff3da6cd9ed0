// Writes lines to standard error. On a terminal, it keeps a footer below them that is redrawn.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace runbench::cli {

enum class Style { plain, good, bad, warning, faint };

/// Text of any origin. It is made printable when it is shown.
struct Span {
  std::string text;
  Style style = Style::plain;
};
using Line = std::vector<Span>;

struct Size {
  std::size_t columns = 0;
  std::size_t rows = 0;
};

/// Returns the space for a footer. It is 0 unless this process is in the foreground of a terminal.
Size footer_size();

/// Writes the lines in the footer's place, and the new footer below. A sweep continues when nobody
/// reads its output, so a failed write is ignored.
void show(const std::vector<Line>& lines, const std::vector<Line>& footer = {});

}  // namespace runbench::cli
