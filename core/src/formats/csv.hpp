// Writes CSV, and reads tables as programs, spreadsheets and people write them.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>
#include "runbench/plugin/value.hpp"

namespace runbench::formats {

/// Returns one line of RFC 4180 CSV, ending in a newline.
std::string csv_line(const std::vector<std::string>& cells);

/// Keeps a spreadsheet from running the text as a formula. It puts an apostrophe before a leading
/// `=`, `+`, `-` or `@`, unless the text is a number.
std::string inert_cell(const std::string& text);

struct CsvTable {
  /// The names are in lower case, with `_` for blanks and hyphens. An unnamed column is left out.
  std::vector<std::string> columns;
  /// Each row knows its line, and maps a column to its trimmed text, or to null for a blank cell. A
  /// number is rewritten with a decimal point and no grouping, unless its meaning is ambiguous.
  Value::List rows;
};

/// Tells whether these names, written as in `CsvTable::columns`, are the wanted header.
using HeaderTest = std::function<bool(const std::vector<std::string>& columns)>;

/// Tells whether one of the first lines is such a header. `text` may be only the start of a file.
bool has_csv_header(std::string_view text, const HeaderTest& is_header);

/// The header shows whether cells end at `,`, `;`, a tab or `|`. This skips lines above the header,
/// repeats of it, blank rows, `# ` comments and Markdown fences. Errors name `source` and the line.
CsvTable parse_csv(std::string_view text, const std::string& source, const HeaderTest& is_header);

}  // namespace runbench::formats
