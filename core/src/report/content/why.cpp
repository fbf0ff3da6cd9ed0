#include "report/content/why.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compare/next_step.hpp"
#include "report/content/changes.hpp"
#include "report/content/why_sentences.hpp"
#include "report/content/wording.hpp"

namespace runbench::reports {
namespace {

constexpr std::size_t kItemsInTerminal = 8;

Column time_column(std::string title) { return {std::move(title), Column::Kind::number, "ms"}; }

StackedBars step_bars(const StepAnalysis& analysis) {
  constexpr std::array kColours{Colour::orange, Colour::sky, Colour::purple, Colour::green,
                                Colour::grey};
  StackedBars bars;
  for (const StepCategory category : kStepCategories)
    bars.parts.push_back({part_name(category), kColours.at(static_cast<std::size_t>(category))});
  const auto add = [&](const char* label, const StepProfile& side) {
    bars.items.push_back({label,
                          {side.categories.times.begin(), side.categories.times.end()},
                          TimeFormat(analysis).text(side.step_time) + " ms"});
  };
  if (analysis.base) add("base", *analysis.base);
  add(analysis.base ? "new" : "step", analysis.candidate);
  return bars;
}

Table shares_table(const StepAnalysis& analysis) {
  const StepProfile& profile = analysis.candidate;
  Table table{{{"part"}, time_column("time"), {"share", Column::Kind::number}}};
  for (const StepCategory category : kStepCategories) {
    const double time = profile.categories[category];
    const double share = time > 0 ? time / profile.step_time : 0;
    table.rows.push_back({{{part_name(category)},
                           TimeFormat(analysis).cell(time),
                           {fmt::format("{:.0f}%", 100 * share), share}}});
  }
  return table;
}

Table categories_table(const StepAnalysis& analysis, const StepProfile& base) {
  const TimeFormat ms(analysis);
  Table table{{{"part"}, time_column("base"), time_column("new"), time_column("change"), {""}}};
  table.columns.front().legend = fmt::format(
      "These are means of {} (base) and {} (new). A part that is not marked is within its noise, "
      "or too small to matter.",
      formats::counted(base.steps.size(), "step"), analysis.candidate.steps.size());
  for (const StepCategory category : kStepCategories) {
    const double before = base.categories[category];
    const double after = analysis.candidate.categories[category];
    if (before == 0 && after == 0) continue;
    const bool is_cause = std::ranges::count(analysis.causes, category, &StepCause::category) > 0;
    table.rows.push_back({{{part_name(category)},
                           ms.cell(before),
                           ms.cell(after),
                           ms.change(after - before, is_cause),
                           {is_cause ? "changed" : ""}}});
  }
  return table;
}

/// Returns a table whose first columns name an item.
Table items_table(std::vector<Column> figures) {
  Table table{
      {{.title = "name", .kind = Column::Kind::code, .most_width = 58},
       {.title = "launched by", .kind = Column::Kind::code, .most_width = 26, .importance = 1},
       {.title = "part", .importance = 0}}};
  table.overflow_hint = "The HTML report has all columns.";
  append(table.columns, std::move(figures));
  return table;
}

void add_item_row(Table& table, const StepItem& item, std::vector<Cell> figures) {
  std::vector<Cell> cells{{item.label}, {item.launched_by}, {part_name(item.category)}};
  append(cells, std::move(figures));
  table.rows.push_back({std::move(cells), table.rows.size() >= kItemsInTerminal});
}

Table largest_items_table(const StepAnalysis& analysis) {
  Table table = items_table({time_column("time"), {"calls", Column::Kind::number}});
  for (const StepProfile::Item& item : analysis.candidate.items)
    add_item_row(table, item,
                 {TimeFormat(analysis).cell(item.time),
                  {item.calls > 0 ? calls_text(item.calls) : "", item.calls}});
  return table;
}

std::string calls_change_text(const StepCause::Item& item) {
  if (item.base_calls == 0 && item.candidate_calls == 0) return "";
  if (item.base_calls == 0) return "added";
  if (item.candidate_calls == 0) return "removed";
  const std::string before = calls_text(item.base_calls);
  const std::string after = calls_text(item.candidate_calls);
  return before == after ? after : before + " -> " + after;
}

Table changed_items_table(const StepAnalysis& analysis) {
  const TimeFormat ms(analysis);
  Table table = items_table({time_column("base"),
                             time_column("new"),
                             time_column("change"),
                             {"calls", Column::Kind::number}});
  for (const StepCause& cause : leading_causes_first(analysis)) {
    for (const StepCause::Item& item : cause.items)
      add_item_row(table, item,
                   {ms.cell(item.base),
                    ms.cell(item.candidate),
                    ms.change(item.candidate - item.base, true),
                    {calls_change_text(item)}});
  }
  return table;
}

Table ranks_table(const StepAnalysis& analysis) {
  constexpr std::size_t kRanksInTerminal = 8;
  const TimeFormat ms(analysis);
  const StepProfile& profile = analysis.candidate;
  if (profile.ranks.size() < 2) return {};
  Table table{{{"rank", Column::Kind::number}, time_column("step")}};
  table.columns.front().legend =
      fmt::format("The rest of this report is about rank {}.", profile.rank);
  for (const StepCategory category : kStepCategories)
    table.columns.push_back(time_column(part_name(category)));
  for (const StepProfile::Rank& rank : profile.ranks) {
    const Tone tone = rank.rank == profile.waited_for ? Tone::bad : Tone::neutral;
    std::vector<Cell> cells{{std::to_string(rank.rank), rank.rank, tone}, ms.cell(rank.step_time)};
    for (const double time : rank.categories.times) cells.push_back(ms.cell(time));
    table.rows.push_back(
        {std::move(cells), table.rows.size() >= kRanksInTerminal && rank.rank != profile.rank});
  }
  return table;
}

List analysis_notes(const StepAnalysis& analysis) {
  List notes{analysis.notes};
  for (const Difference& each : analysis.differences) {
    if (!is_hardware(each))
      notes.items.push_back(fmt::format("The traces differ in {}: {} -> {}.", each.name,
                                        each.base.text(), each.candidate.text()));
  }
  return notes;
}

/// The terminal lists only the traces of the rank that the report is about.
Section traces_section(const StepAnalysis& analysis) {
  Fields own;
  Fields others;
  const auto add = [&](const std::string& side, const StepProfile& profile) {
    for (const StepProfile::Rank& rank : profile.ranks) {
      const std::string which = profile.ranks.size() > 1 ? fmt::format("rank {}", rank.rank) : "";
      for (const std::string& path : rank.traces)
        (rank.rank == profile.rank ? own : others)
            .items.emplace_back(join_nonempty({side, which}, ", "), comparison::display_path(path));
    }
  };
  if (analysis.base) add("base", *analysis.base);
  add(analysis.base ? "new" : "trace", analysis.candidate);
  return {"Traces for Perfetto", {std::move(own), {std::move(others), Shown::in_html}}};
}

std::vector<Section> analysis_sections(const StepAnalysis& analysis) {
  if (analysis.candidate.steps.empty()) return {};
  const std::optional<StepProfile>& base = analysis.base;
  return {{.title = analysis.measured ? "One step under the profiler" : "One step",
           .blocks = {step_bars(analysis)},
           .is_self_evident = !analysis.measured},
          {base ? "Largest changes" : "Largest items",
           {base ? changed_items_table(analysis) : largest_items_table(analysis)}},
          {"Parts of a step", {base ? categories_table(analysis, *base) : shares_table(analysis)}},
          {base ? "Ranks of the new side" : "Ranks", {ranks_table(analysis)}},
          {"Notes", {analysis_notes(analysis)}},
          traces_section(analysis)};
}

/// Each further case gets its finding and its bars.
Section other_case_section(const StepAnalysis& analysis) {
  Section section{analysis.case_id, {Paragraph{finding_text(analysis), summary_of(analysis)}}};
  if (analysis.candidate.steps.empty()) return section;
  append(section.blocks, {step_bars(analysis), traces_section(analysis).blocks.front()});
  return section;
}

}  // namespace

Blocks why_blocks(const Comparison& comparison, const Parameters& parameters) {
  constexpr std::size_t kMostCases = 3;
  Blocks blocks;
  std::size_t explained = 0;
  for (const CaseComparison* compared : cases_with(Verdict::worse, comparison)) {
    if (compared->why.empty()) continue;
    const std::string label = comparison.cases.size() > 1 ? parameters.label(*compared) : "";
    if (++explained <= kMostCases)
      blocks.emplace_back(Paragraph{formats::join(compared->why, " "),
                                    label.empty() ? "Why" : "Why (" + label + ')'});
  }
  if (explained > kMostCases)
    blocks.emplace_back(Paragraph{fmt::format(
        "The JSON report explains {}.", formats::counted(explained - kMostCases, "more case"))});
  return blocks;
}

Document document_of(const WhyResult& result) {
  constexpr std::array kHeadlines{"SLOWER", "FASTER", "SAME"};
  constexpr std::array kTones{Tone::bad, Tone::good, Tone::neutral};
  if (result.analyses.empty()) return {};
  const StepAnalysis& first = result.analyses.front();
  const auto verdict = static_cast<std::size_t>(first.verdict);
  Document document{.subject = "why",
                    .headline = !first.base        ? "PROFILE"
                                : first.is_unclear ? "UNCLEAR"
                                                   : kHeadlines.at(verdict),
                    .summary = summary_of(first),
                    .tone = first.is_unclear ? Tone::uncertain : kTones.at(verdict),
                    .is_verdict = true,
                    .origin = {first.candidate.device},
                    .introduction = {Paragraph{finding_text(first)}},
                    .sections = analysis_sections(first)};
  if (result.analyses.size() > 1) document.introduction.emplace_back(Tags{{first.case_id}});
  Section others{"Other cases"};
  for (std::size_t i = 1; i < result.analyses.size(); ++i)
    others.blocks.emplace_back(other_case_section(result.analyses[i]));
  append(document.sections, {std::move(others), next_section(result.next)});
  return document;
}

}  // namespace runbench::reports
