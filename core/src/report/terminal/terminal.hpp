// The parts of the terminal format.
#pragma once

#include <string>

#include "report/render.hpp"

namespace runbench::reports {

inline constexpr std::size_t kTerminalWidth = 100;

/// Returns the text wrapped, indented and safe to print, with a final newline. If it is indented,
/// the lines after the first are indented further.
std::string terminal_paragraph(const std::string& text, std::size_t indent);

/// Lays out a table within the terminal's width, followed by its legend.
std::string terminal_table(Table table, std::size_t indent);

}  // namespace runbench::reports
