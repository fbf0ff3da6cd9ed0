#pragma once

#include <string>
#include <vector>

namespace runbench::formats {

/// One line of RFC 4180 CSV, ending in a newline.
std::string csv_line(const std::vector<std::string>& cells);

/// Text that a spreadsheet will not run as a formula: a leading `=`, `+`, `-` or `@` gets an
/// apostrophe in front, unless the text is a number.
std::string inert_cell(const std::string& text);

}  // namespace runbench::formats
