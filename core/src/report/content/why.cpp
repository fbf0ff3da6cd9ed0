#include "report/content/why.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "compare/next_step.hpp"
#include "formats/unicode.hpp"
#include "report/content/changes.hpp"
#include "report/content/wording.hpp"

namespace runbench::reports {
namespace {

constexpr std::size_t kItemsInTerminal = 8;
constexpr std::size_t kWidestName = 90;

StackedBars::Part part_for(StepCategory category) {
  const std::array<StackedBars::Part, kStepCategories.size()> parts{{
      {"data wait", Colour::orange},
      {"compute", Colour::sky},
      {"communication", Colour::purple},
      {"memory copies", Colour::green},
      {"other host time", Colour::grey},
  }};
  return parts.at(static_cast<std::size_t>(category));
}

/// Returns milliseconds with a precision that is the same for all times of a report.
class TimeFormat {
 public:
  explicit TimeFormat(const StepAnalysis& analysis)
      : decimals_(analysis.candidate.step_time >= 20  ? 1
                  : analysis.candidate.step_time >= 2 ? 2
                                                      : 3) {}

  std::string text(double time) const { return fmt::format("{:.{}f}", time, decimals_); }
  Cell cell(double time) const { return {text(time), time}; }
  Cell change(double time, bool stands_out) const {
    const Tone tone = time > 0 ? Tone::bad : Tone::good;
    const std::string size = text(std::abs(time));
    const char* sign = time < 0 ? "-" : "+";
    return {size == text(0) ? size : sign + size, time, stands_out ? tone : Tone::neutral};
  }

 private:
  int decimals_;
};

Column time_column(std::string title) { return {std::move(title), Column::Kind::number, "ms"}; }

std::string calls_text(double calls) { return fmt::format("{:g}", std::round(calls * 10) / 10); }

bool is_hardware(const Difference& difference) {
  return difference.name == "device" || difference.name == "ranks";
}

/// Returns, for example, "the hardware differs (V100 -> A100)".
std::string hardware_text(const StepAnalysis& analysis) {
  std::vector<std::string> clauses;
  for (const Difference& each : analysis.differences) {
    if (!is_hardware(each)) continue;
    clauses.push_back(fmt::format("the {} differs ({} -> {})",
                                  each.name == "device" ? "hardware" : "number of ranks",
                                  each.base.text(), each.candidate.text()));
  }
  return formats::join(clauses, ", and ");
}

std::string summary_of(const StepAnalysis& analysis) {
  const TimeFormat ms(analysis);
  const StepProfile& now = analysis.candidate;
  if (!analysis.base)
    return fmt::format("a step takes {} ms (the mean of {})", ms.text(now.step_time),
                       formats::counted(now.steps.size(), "step"));
  const double before = analysis.base->step_time;
  const std::string change =
      before > 0 ? " (" + percentage_points(now.step_time / before - 1) + "%)" : "";
  return join_nonempty(
      {hardware_text(analysis), before + now.step_time == 0
                                    ? "the step time is not known"
                                    : fmt::format("a step went from {} to {} ms{}", ms.text(before),
                                                  ms.text(now.step_time), change)},
      "; ");
}

std::string item_text(const StepCause::Item& item, const TimeFormat& ms) {
  std::string text = formats::shortened(item.label, kWidestName);
  if (!item.launched_by.empty())
    text += ", launched by " + formats::shortened(item.launched_by, kWidestName);
  text += " (" + ms.change(item.candidate - item.base, false).text + " ms";
  if (std::abs(item.candidate_calls - item.base_calls) >= 0.5)
    text += fmt::format(", from {} to {} calls a step", calls_text(item.base_calls),
                        calls_text(item.candidate_calls));
  return text + ')';
}

std::string cause_sentence(const StepCause& cause, const TimeFormat& ms) {
  const double growth = cause.candidate - cause.base;
  std::string text =
      fmt::format("{} {} from {} to {} ms a step", part_for(cause.category).name,
                  growth > 0 ? "grew" : "fell", ms.text(cause.base), ms.text(cause.candidate));
  text.front() = static_cast<char>(std::toupper(text.front()));
  if (cause.items.empty() || cause.category == StepCategory::data) return text + '.';
  const StepCause::Item& first = cause.items.front();
  const double share = (first.candidate - first.base) / growth;
  if (share <= 0) return text + '.';
  return fmt::format("{}{} {}.", text, share > 0.5 ? ", mostly in" : ". The largest part is",
                     item_text(first, ms));
}

/// If the step time is the same although one part changed, this names the part that made up for it.
std::string offset_text(const StepAnalysis& analysis) {
  if (!analysis.base || analysis.causes.size() != 1) return "";
  const double growth = analysis.causes[0].candidate - analysis.causes[0].base;
  const auto change = [&](StepCategory it) {
    return analysis.candidate.categories[it] - analysis.base->categories[it];
  };
  const StepCategory other =
      std::ranges::min(kStepCategories, {}, [&](StepCategory it) { return change(it) / growth; });
  if (change(other) / growth > -0.25) return "";
  return fmt::format("The largest change the other way is in {} ({} ms).", part_for(other).name,
                     TimeFormat(analysis).change(change(other), false).text);
}

/// Says so if the causes account for less than half of a change of the step time.
std::string unexplained_text(const StepAnalysis& analysis) {
  if (!analysis.base) return "";
  const double change = analysis.candidate.step_time - analysis.base->step_time;
  double share = 0;
  for (const StepCause& cause : analysis.causes)
    share += std::max((cause.candidate - cause.base) / change, 0.0);
  if (share >= 0.5) return "";
  return fmt::format(
      "No part stands out as the cause of {}. A busy host during the {} run would look like this, "
      "and so would a change that affects all parts alike.",
      share > 0 ? "the rest" : "the change", change > 0 ? "new" : "base");
}

std::string waiting_text(const StepProfile& profile) {
  if (!profile.waited_for) return "";
  if (profile.world_size > std::ssize(profile.ranks))
    return fmt::format(
        "Only {} of the {} ranks have a trace, and of those the others wait for rank {}.",
        profile.ranks.size(), profile.world_size.value_or(0), *profile.waited_for);
  return fmt::format("The other ranks wait for rank {}.", *profile.waited_for);
}

/// Names the largest category of one side.
std::string largest_text(const StepAnalysis& analysis) {
  const StepProfile& profile = analysis.candidate;
  const StepCategory largest = std::ranges::max(
      kStepCategories, {}, [&](StepCategory it) { return profile.categories[it]; });
  return join_nonempty({fmt::format("The largest part is {}, with {} ms.", part_for(largest).name,
                                    TimeFormat(analysis).text(profile.categories[largest])),
                        waiting_text(profile)},
                       " ");
}

StackedBars step_bars(const StepAnalysis& analysis) {
  StackedBars bars;
  for (const StepCategory category : kStepCategories) bars.parts.push_back(part_for(category));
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
    table.rows.push_back({{{part_for(category).name},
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
    table.rows.push_back({{{part_for(category).name},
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
  std::vector<Cell> cells{{item.label}, {item.launched_by}, {part_for(item.category).name}};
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

/// Returns the causes with those first that moved the step in the direction of the verdict.
std::vector<StepCause> leading_causes_first(const StepAnalysis& analysis) {
  std::vector<StepCause> causes = analysis.causes;
  if (analysis.verdict == StepVerdict::faster) std::ranges::reverse(causes);
  return causes;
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
    table.columns.push_back(time_column(part_for(category).name));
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
  return {{.title = "One step", .blocks = {step_bars(analysis)}, .is_self_evident = true},
          {base ? "Largest changes" : "Largest items",
           {base ? changed_items_table(analysis) : largest_items_table(analysis)}},
          {"Parts of a step", {base ? categories_table(analysis, *base) : shares_table(analysis)}},
          {base ? "Ranks of the new side" : "Ranks", {ranks_table(analysis)}},
          {"Notes", {analysis_notes(analysis)}},
          traces_section(analysis)};
}

std::string cause_text(const StepAnalysis& analysis) {
  const TimeFormat ms(analysis);
  const bool is_same = analysis.verdict == StepVerdict::same;
  std::vector<std::string> sentences{waiting_text(analysis.candidate)};
  if (is_same && analysis.causes.empty())
    sentences.emplace_back("No part of the step changed by more than the noise of the machine.");
  if (is_same && !analysis.causes.empty())
    sentences.emplace_back("The step time is within its noise, but the work in it differs.");
  for (const StepCause& cause : leading_causes_first(analysis)) {
    const bool has_grown = cause.candidate > cause.base;
    if (is_same || has_grown == (analysis.verdict == StepVerdict::slower))
      sentences.push_back(cause_sentence(cause, ms));
  }
  sentences.push_back(is_same ? offset_text(analysis) : unexplained_text(analysis));
  return join_nonempty(sentences, " ");
}

std::string uncapitalised(std::string text) {
  if (!text.empty()) text.front() = static_cast<char>(std::tolower(text.front()));
  return text;
}

std::string finding_text(const StepAnalysis& analysis) {
  if (analysis.candidate.steps.empty()) return formats::join(analysis.notes, " ");
  return analysis.base ? cause_text(analysis) : largest_text(analysis);
}

/// Each further case gets its finding and its bars.
Section other_case_section(const StepAnalysis& analysis) {
  Section section{analysis.case_id, {Paragraph{finding_text(analysis), summary_of(analysis)}}};
  if (analysis.candidate.steps.empty()) return section;
  append(section.blocks, {step_bars(analysis), traces_section(analysis).blocks.front()});
  return section;
}

}  // namespace

std::string profile_text(const StepAnalysis& analysis) {
  const bool has_growth =
      !analysis.causes.empty() && analysis.causes[0].candidate > analysis.causes[0].base;
  if (analysis.verdict == StepVerdict::faster ||
      (analysis.verdict == StepVerdict::same && !has_growth))
    return "The profiled runs show no slowdown beyond the noise of their steps.";
  return "In the profiled runs, " + uncapitalised(cause_text(analysis));
}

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
                    .headline = first.base ? kHeadlines.at(verdict) : "PROFILE",
                    .summary = summary_of(first),
                    .tone = kTones.at(verdict),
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
