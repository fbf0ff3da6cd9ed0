// Reads tables as programs, spreadsheets and people write them.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "runbench/plugin/value.hpp"

namespace runbench::formats {

struct CsvTable {
  /// In lower case, with `_` for blanks and hyphens. A column with no name is left out.
  std::vector<std::string> columns;
  /// Maps from column to trimmed text, or to null for a blank cell; each knows its line. A number
  /// is respelt with a decimal point and no grouping, unless the table leaves its meaning open.
  Value::List rows;
};

/// Whether these names, spelt as in `CsvTable::columns`, are the header that the caller wants.
using HeaderTest = std::function<bool(const std::vector<std::string>& columns)>;

/// Whether one of the first lines is such a header. `text` may be just the start of a file.
bool has_csv_header(std::string_view text, const HeaderTest& is_header);

/// The header shows whether cells end at `,`, `;`, a tab or `|`. Lines above it, repeats of
/// it, blank rows, `# ` comments and Markdown fences are skipped. Errors name `source` and the
/// line.
CsvTable parse_csv(std::string_view text, const std::string& source, const HeaderTest& is_header);

}  // namespace runbench::formats
