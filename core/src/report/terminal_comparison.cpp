#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>

#include "formats/text.hpp"
#include "formats/text_table.hpp"
#include "formats/unicode.hpp"
#include "formats/units.hpp"
#include "report/overview.hpp"
#include "report/reporters.hpp"
#include "report/terminal_text.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {
namespace {

struct Section {
  Verdict verdict;
  const char* title;
  std::size_t most_listed = SIZE_MAX;  ///< JSON has them all.
};

/// In order of urgency. Cases that are the same are only counted.
constexpr std::array kSections{
    Section{Verdict::newly_failed, "Newly failed"},
    Section{Verdict::worse, "Worse"},
    Section{Verdict::missing, "Missing from the new results", 12},
    Section{Verdict::unsure, "Unsure"},
    Section{Verdict::unchecked, "Not checked", 12},
    Section{Verdict::better, "Better"},
    Section{Verdict::recovered, "Recovered"},
    Section{Verdict::added, "Only in the new results", 12},
    Section{Verdict::known_failure, "Failed on both sides", 4},
};

/// Of each kind of difference.
constexpr std::size_t kMostListed = 12;

std::string verdict_line(const Comparison& comparison) {
  constexpr std::array kOutcomes{"PASS", "REGRESSION", "UNSURE", "INCOMPLETE"};
  std::vector<std::string> counts;
  const auto count = [&](Verdict verdict) {
    const auto cases = std::ranges::count(comparison.cases, verdict, &CaseComparison::verdict);
    if (cases > 0)
      counts.push_back(
          fmt::format("{} {}", cases, formats::replaced(detail::name_of(verdict), "_", " ")));
  };
  for (const Section& section : kSections) count(section.verdict);
  count(Verdict::same);
  return paragraph(
      fmt::format("{}: {}", kOutcomes.at(static_cast<std::size_t>(comparison.verdict)),
                  counts.empty() ? "there is no case to judge" : formats::join(counts, ", ")),
      0);
}

/// The parameters that tell this case from the others.
std::string label_of(const CaseComparison& judged, const std::vector<std::string>& constants) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : judged.params.map()) {
    if (!value.is_null() && std::ranges::count(constants, name) == 0)
      parts.push_back(name + '=' + text_of(value));
  }
  return parts.empty() ? judged.id : formats::join(parts, ", ");
}

std::vector<std::string> constant_parameters(const std::vector<CaseComparison>& cases) {
  std::vector<std::string> names;
  if (cases.empty()) return names;
  for (const Value::Member& first : cases.front().params.map()) {
    const auto agrees = [&](const CaseComparison& judged) {
      return judged.params[first.first] == first.second;
    };
    if (std::ranges::all_of(cases, agrees)) names.push_back(first.first);
  }
  return names;
}

/// In full, since two curves may part in their last digit.
std::string step_text(const StepDifference& at) {
  return fmt::format("step {}: {} -> {} ({:+.3g}%)", at.step, at.base, at.candidate,
                     (at.candidate / at.base - 1) * 100);
}

/// The series that part from the base's, or that do not line up with it.
std::string parted_curves(const CaseComparison& judged, const std::vector<std::string>& gated) {
  std::string out;
  for (const std::string& name : gated) {
    if (!judged.metrics.contains(name)) continue;
    const MetricChange& change = judged.metrics.at(name);
    if (change.first_difference && change.worst_difference) {
      out += paragraph(
          fmt::format(
              "{} differs ({})", name,
              change.margin == 0 ? "exact" : fmt::format("margin {:.4g}%", change.margin * 100)),
          6);
      out += fmt::format("        first at {}\n        worst at {}\n",
                         step_text(*change.first_difference), step_text(*change.worst_difference));
    }
    const bool falls_short = judged.verdict == Verdict::missing && change.verdict != Verdict::same;
    if (falls_short && change.base && change.candidate)
      out += change.note.empty() ? "" : paragraph(name + ": " + change.note, 6);
  }
  return out;
}

/// The metrics that moved, or that went missing.
std::string moved_metrics(const CaseComparison& judged, const std::vector<std::string>& gated) {
  std::array<std::vector<std::string>, 6> columns;
  const auto shown = [](const std::optional<double>& value) {
    return value ? formats::format_figure(*value) : "nothing";
  };
  const bool has_values = std::ranges::any_of(
      judged.metrics, [](const auto& entry) { return entry.second.candidate.has_value(); });
  for (const std::string& name : gated) {
    if (!judged.metrics.contains(name)) continue;
    const MetricChange& change = judged.metrics.at(name);
    const bool is_lost = judged.verdict == Verdict::missing && has_values && !change.candidate;
    if (!is_lost && (change.first_difference || change.verdict == Verdict::same ||
                     change.verdict == Verdict::unchecked))
      continue;
    const std::array<std::string, 6> row{
        name,
        shown(change.base),
        "-> " + shown(change.candidate),
        change.unit,
        change.change ? fmt::format("{:+.1f}%", *change.change * 100) : "",
        is_lost ? ""
                : fmt::format("{} (margin {:.4g}%)", detail::name_of(change.verdict),
                              change.margin * 100)};
    for (std::size_t i = 0; i < row.size(); ++i) columns.at(i).push_back(row.at(i));
  }
  formats::TextTable table;
  for (auto& cells : columns) table.add_column(formats::TextTable::Align::left, std::move(cells));
  return table.text("      ");
}

std::string section_text(const Section& section, const Comparison& comparison) {
  const std::vector<std::string> constants = constant_parameters(comparison.cases);

  std::string out;
  std::size_t count = 0;
  for (const CaseComparison& judged : comparison.cases) {
    if (judged.verdict != section.verdict || ++count > section.most_listed) continue;
    const bool explains = judged.failure && judged.verdict != Verdict::known_failure;
    out += paragraph(label_of(judged, constants) +
                     (judged.failure ? ": " + detail::name_of(judged.failure->kind) : ""));
    out += moved_metrics(judged, comparison.gated) + parted_curves(judged, comparison.gated) +
           (explains ? failure_details(*judged.failure, {}, 6) : "");
  }
  if (count > section.most_listed)
    out += fmt::format("  and {} more\n", count - section.most_listed);
  return count == 0 ? "" : fmt::format("\n{} ({})\n{}", section.title, count, out);
}

std::string difference_text(const Difference& difference) {
  const auto shown = [](const Value& value) {
    return value.is_null() ? "(none)" : formats::shortened(value.text(), 42);
  };
  return fmt::format("{}: {} -> {}", difference.name, shown(difference.base),
                     shown(difference.candidate));
}

/// Arguments, then the machine and the code; packages and variables last, as they come by the
/// dozen.
std::string what_else_changed(const Comparison& comparison) {
  std::map<std::string, std::size_t> arguments;
  for (const CaseComparison& judged : comparison.cases) {
    for (const Difference& difference : judged.differences)
      ++arguments[difference_text(difference)];
  }
  std::array<std::vector<std::string>, 3> groups;
  for (const auto& [text, cases] : arguments)
    groups[0].push_back(fmt::format("{} ({})", text, formats::counted(cases, "case")));
  for (const Difference& difference : comparison.differences) {
    const bool is_bulk = difference.name.starts_with("python.packages.") ||
                         difference.name.starts_with("environment.");
    groups.at(is_bulk ? 2 : 1).push_back(difference_text(difference));
  }
  std::string out;
  for (const std::vector<std::string>& lines : groups) {
    for (std::size_t i = 0; i < std::min(lines.size(), kMostListed); ++i)
      out += paragraph(lines[i]);
    if (lines.size() > kMostListed)
      out += fmt::format("  and {} more like these\n", lines.size() - kMostListed);
  }
  return out.empty() ? out : "\nWhat else changed\n" + out;
}

}  // namespace

std::string terminal_comparison(const Comparison& comparison) {
  std::string out = verdict_line(comparison);
  for (const Section& section : kSections) out += section_text(section, comparison);
  out += what_else_changed(comparison);
  if (!comparison.warnings.empty()) out += "\nWarnings\n";
  for (const std::string& warning : comparison.warnings) out += paragraph(warning);
  if (comparison.gated.empty()) return out;
  return out + '\n' +
         paragraph(
             fmt::format("Judged by the margin alone: {}.", formats::join(comparison.gated, ", ")),
             0);
}

}  // namespace runbench::reports
