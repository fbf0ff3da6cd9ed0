#include "report/content/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>

#include "compare/next_step.hpp"
#include "formats/shell.hpp"
#include "formats/units.hpp"
#include "report/content/cases.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {

std::string with_unit(double value, const std::string& unit) {
  return join_nonempty({formats::format_figure(value), unit}, " ");
}

DisplayUnit display_unit(const std::string& unit, double typical) {
  constexpr double kGib = 1 << 30;
  return unit == "bytes" && typical >= kGib / 10 ? DisplayUnit{"GiB", 1 / kGib} : DisplayUnit{unit};
}

std::string percentage_points(double fraction) {
  return fmt::format("{:+.1f}", std::round(fraction * 1000) / 10 + 0.0);  // Adding 0 avoids "-0.0".
}

std::string signed_percent(double fraction) {
  if (std::abs(fraction) < 0.001) return fmt::format("{:+.2g}%", fraction * 100);
  return percentage_points(fraction) + '%';
}

std::string words_for(Verdict verdict) {
  return formats::replaced(detail::name_of(verdict), "_", " ");
}

std::string words_for(Outcome outcome) {
  constexpr std::array kWords{"PASS", "REGRESSION", "UNSURE", "INCOMPLETE"};
  return kWords.at(static_cast<std::size_t>(outcome));
}

Tone tone_of(Status status) {
  if (status == Status::ok || status == Status::skipped) return Tone::neutral;
  return status == Status::failed ? Tone::bad : Tone::uncertain;
}

Tone tone_of(Verdict verdict) {
  using enum Verdict;
  if (verdict == better || verdict == recovered) return Tone::good;
  if (verdict == worse || verdict == newly_failed || verdict == missing) return Tone::bad;
  return verdict == unsure || verdict == unchecked ? Tone::uncertain : Tone::neutral;
}

std::string counts_text(const std::map<std::string, std::size_t>& counts) {
  std::vector<std::string> pieces;
  for (const auto& [words, count] : counts) pieces.push_back(fmt::format("{} {}", count, words));
  return formats::join(pieces, ", ");
}

std::string status_counts(const Results& results) {
  std::vector<std::string> counts;
  for (const Status status :
       {Status::ok, Status::failed, Status::incomplete, Status::pending, Status::skipped}) {
    const auto count = std::ranges::count(results.cases, status, &CaseResult::status);
    if (count > 0) counts.push_back(fmt::format("{} {}", count, detail::name_of(status)));
  }
  return join_nonempty(
      {formats::counted(results.cases.size(), "case"), formats::join(counts, ", ")}, "; ");
}

std::string side_text(const Value& value) { return value.is_null() ? "(none)" : text_of(value); }

Block html_note(std::string text) {
  return {Paragraph{.text = std::move(text), .is_minor = true}, Shown::in_html};
}

Block left_out_note(std::size_t count, const std::string& noun, const std::string& remedy) {
  return html_note(fmt::format("To stay small, this file leaves out {}. {}",
                               formats::counted(count, "more " + noun), remedy));
}

std::string shell_path(const std::string& path) {
  return formats::shell_quote(comparison::display_path(path));
}

Section warnings_section(List warnings, std::string title) {
  return {.title = std::move(title), .blocks = {std::move(warnings)}, .is_folded = true};
}

Section directory_section(const std::string& directory) {
  if (directory.empty()) return {};
  const std::filesystem::path page = std::filesystem::path(directory) / kHtmlFile;
  std::error_code ignored;
  const Fields paths{{{"Results", shell_path(directory)},
                      {"Report", std::filesystem::exists(page, ignored) ? shell_path(page) : ""}}};
  return {.blocks = {{paths, Shown::in_terminal}}};
}

Section next_section(const std::optional<NextStep>& next) {
  Section section{.title = "Next", .is_self_evident = true};
  if (next && !next->command.empty())
    section.blocks.emplace_back(Code{{next->command}, "Next, " + next->purpose});
  return section;
}

}  // namespace runbench::reports
