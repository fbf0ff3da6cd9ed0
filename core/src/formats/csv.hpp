#pragma once

#include <string>
#include <vector>

namespace runbench::formats {

/// Returns one line of RFC 4180 CSV, ending in a newline.
std::string csv_line(const std::vector<std::string>& cells);

/// Keeps a spreadsheet from running the text as a formula. It puts an apostrophe before a leading
/// `=`, `+`, `-` or `@`, unless the text is a number.
std::string inert_cell(const std::string& text);

}  // namespace runbench::formats
