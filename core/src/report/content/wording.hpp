// Words and numbers that several kinds of report share.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::reports {

/// Returns, for example, "6,311 tokens/s".
std::string with_unit(double value, const std::string& unit);

struct DisplayUnit {
  std::string name;
  double scale = 1;  ///< It converts from the stored unit.
};
/// Returns GiB for a large number of bytes, and otherwise the stored unit.
DisplayUnit display_unit(const std::string& unit, double typical);

/// Returns, for example, "-4.1" for -0.041.
std::string percentage_points(double fraction);
/// Returns, for example, "-4.1%". A change of less than 0.1% keeps two significant digits.
std::string signed_percent(double fraction);

/// Returns, for example, "newly failed".
std::string words_for(Verdict verdict);
/// Returns, for example, "REGRESSION".
std::string words_for(Outcome outcome);
Tone tone_of(Status status);
Tone tone_of(Verdict verdict);

/// Returns, for example, "2 exit, 1 oom".
std::string counts_text(const std::map<std::string, std::size_t>& counts);
/// Returns, for example, "3 cases; 2 ok, 1 failed".
std::string status_counts(const Results& results);

/// Returns one side of a `Difference`, which may be absent.
std::string side_text(const Value& value);

/// Returns a paragraph that HTML shows in small print, and that the other formats leave out.
Block html_note(std::string text);
/// Says that HTML leaves out that many charts or cases, and how to get them.
Block left_out_note(std::size_t count, const std::string& noun, const std::string& remedy);

/// Returns a path as the user would type it in a shell.
std::string shell_path(const std::string& path);

/// The terminal shows at most this many of a sweep's warnings.
inline constexpr std::size_t kMostWarnings = 20;
Section warnings_section(List warnings, std::string title = "Warnings");

/// Tells the terminal's reader where the result directory and its HTML report are.
Section directory_section(const std::string& directory);
Section next_section(const std::optional<NextStep>& next);

/// The name of the HTML report in a result directory.
inline constexpr const char* kHtmlFile = "report.html";

}  // namespace runbench::reports
