// Pieces that the terminal reports share.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/failure.hpp"

namespace runbench::reports {

inline constexpr std::size_t kTerminalWidth = 100;
/// The JSON and HTML reports have the rest.
inline constexpr std::size_t kMostWarnings = 20;

/// Indented, wrapped and printable, ending in a newline.
std::string paragraph(const std::string& text, std::size_t indent = 2);

/// The same with every line at the margin, and nothing for no text.
std::string flush_paragraph(const std::string& text);

/// A blank line, the title and a paragraph for each item; nothing if there are none.
std::string titled_list(const std::string& title, const std::vector<std::string>& items);

/// The lines that end a report with the command to run next, if there is one.
std::string next_step(const std::optional<NextStep>& next);

/// The result directory and its HTML report, if the results have them.
std::string where_results_are(const Results& results);

/// The message, hint and log of a failure whose file is relative to `root`.
std::string failure_details(const Failure& failure, const std::filesystem::path& root,
                            std::size_t indent = 2);

}  // namespace runbench::reports
