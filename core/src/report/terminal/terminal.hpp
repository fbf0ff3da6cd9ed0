// Renders a document as plain text for a terminal.
#pragma once

#include <string>

#include "report/document/document.hpp"

namespace runbench::reports {

inline constexpr std::size_t kTerminalWidth = 100;

std::string render_terminal(Document document);
/// Renders a part of a document, for a format that quotes plain text.
std::string render_terminal(Blocks blocks);

/// Returns the text wrapped, indented and safe to print, with a final newline. If it is indented,
/// the lines after the first are indented further.
std::string terminal_paragraph(const std::string& text, std::size_t indent);

/// Lays out a table within the terminal's width, followed by its legend.
std::string terminal_table(Table table, std::size_t indent);

}  // namespace runbench::reports
