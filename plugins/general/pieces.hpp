// Splits a line that holds several records, because its program printed no newline between them.
#pragma once

#include <string_view>

namespace runbench::general {

/// Removes the first bar or record from the line, and returns it. That is usually the whole line.
std::string_view take_piece(std::string_view& line);

}  // namespace runbench::general
