// The documents on a tuning and on a bisection.
#include <fmt/format.h>
#include <algorithm>
#include "formats/unicode.hpp"
#include "formats/units.hpp"
#include "measure/metrics.hpp"
#include "report/content/changes.hpp"
#include "report/content/documents.hpp"
#include "report/content/failures.hpp"
#include "report/content/wording.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {
namespace {

Table probe_table(const Tuning& tuning, const TunedCase& tuned) {
  const Names metrics{tuning.metric, measure::kPeakMemory, measure::kPeakHostMemory};
  Table table{{{tuning.parameter, Column::Kind::number}, {"status"}}};
  for (const std::string& metric : metrics) table.columns.push_back({metric, Column::Kind::number});
  table.columns.push_back({"", Column::Kind::status});
  for (const TunedCase::Probe& probe : tuned.probes) {
    std::vector<Cell> cells{
        {std::to_string(probe.value), probe.value},
        {probe.failure ? detail::name_of(probe.failure->kind) : detail::name_of(probe.status)}};
    for (const std::string& metric : metrics) {
      const std::optional<double> value = value_of(probe.metrics, metric);
      if (value) table.columns[cells.size()].subtitle = probe.metrics.at(metric).unit;
      cells.push_back({value ? formats::format_figure(*value) : "", value});
    }
    cells.push_back({.text = join_nonempty({probe.value == tuned.largest ? "largest" : "",
                                            probe.value == tuned.fastest ? "fastest" : ""},
                                           ", "),
                     .tone = Tone::good});
    table.rows.push_back({std::move(cells)});
  }
  return table;
}

/// States the largest value, and explains the failure above it unless that is the expected one.
Blocks conclusion(const Tuning& tuning, const TunedCase& tuned) {
  const auto above = std::ranges::find_if(
      tuned.probes, [&](const TunedCase::Probe& probe) { return probe.value > tuned.largest; });
  std::string text = tuned.largest ? fmt::format("The largest {} that passed is {}",
                                                 tuning.parameter, *tuned.largest)
                                   : fmt::format("No {} passed", tuning.parameter);
  if (tuned.limit == TunedCase::Limit::range) text += ", the top of the range";
  if (above != tuned.probes.end()) {
    const bool is_memory = above->failure && above->failure->kind == FailureKind::oom;
    text += fmt::format("; {} {}", above->value,
                        is_memory ? "ran out of memory" : "failed, but not for lack of memory");
  }
  text += tuned.limit == TunedCase::Limit::unfinished ? ". The search did not finish." : ".";
  if (tuned.fastest) text += fmt::format(" The fastest value tried is {}.", *tuned.fastest);
  Blocks blocks{Paragraph{text}};
  const bool is_expected = tuned.largest && tuned.limit == TunedCase::Limit::memory;
  if (above != tuned.probes.end() && above->failure && !is_expected)
    append(blocks, FailureReport("", *above->failure, tuning.directory).details());
  return blocks;
}

std::string bisection_headline(std::size_t suspects) {
  if (suspects == 0) return "There is no significant regression between the good and bad commits.";
  if (suspects == 1) return "The first bad commit is";
  return fmt::format("The first bad commit is one of these {}", suspects);
}

/// A long list leaves out commits before the last one.
Code suspect_list(const std::vector<Bisection::Commit>& suspects) {
  constexpr std::size_t kMostLines = 13;
  Code list;
  for (const auto& [id, subject] : suspects)
    list.items.push_back(fmt::format("{:.12} {}", id, formats::shortened(subject, 60)));
  if (list.items.size() > kMostLines)
    *list.items.erase(list.items.begin() + kMostLines - 2, list.items.end() - 2) = "...";
  return list;
}

Table::Row probe_row(const Bisection::Probe& probe) {
  const MetricChange& change = probe.change;
  const Cell commit{fmt::format("{:.12}", probe.commit.id)};
  if (change.verdict == Verdict::unchecked)
    return {{commit, {"skipped"}, {formats::shortened(change.note, 70)}}};
  Cell verdict{.text = "good", .tone = Tone::good};
  if (change.verdict == Verdict::worse) verdict = {.text = "bad", .tone = Tone::bad};
  if (change.verdict == Verdict::unsure) verdict = {.text = "unsure", .tone = Tone::uncertain};
  return {{commit,
           verdict,
           {fmt::format(
               "{}, {} on each side",
               change.first_difference ? step_text(*change.first_difference) : change_text(change),
               formats::counted(change.candidate_runs, "run"))}}};
}

Section probes_section(const Bisection& bisection) {
  Table table{{{"commit", Column::Kind::code}, {"verdict", Column::Kind::status}, {"change"}},
              {},
              Table::Layout::aligned};
  for (const Bisection::Probe& probe : bisection.probes) table.rows.push_back(probe_row(probe));
  const std::string title = fmt::format("Each commit was compared with the good one by {} of {}",
                                        bisection.metric, bisection.case_id);
  return {
      .title = "Commits", .blocks = {Section{title, {std::move(table)}}}, .is_self_evident = true};
}

}  // namespace

Document document_of(const Tuning& tuning) {
  Section cases{.title = "Cases", .is_self_evident = true};
  if (const auto& failure = tuning.setup_failure)
    cases.blocks.emplace_back(FailureReport("the set-up", *failure, tuning.directory).section());
  for (const TunedCase& tuned : tuning.cases) {
    Section section{tuned.params.map().empty() ? "" : tuned.id, {probe_table(tuning, tuned)}};
    append(section.blocks, conclusion(tuning, tuned));
    cases.blocks.emplace_back(std::move(section));
  }
  return {.subject = tuning.plugin,
          .headline = tuning.ok() ? "Finished" : "Incomplete",
          .summary = "the search for the largest " + tuning.parameter,
          .tone = tuning.ok() ? Tone::good : Tone::bad,
          .sections = {std::move(cases), directory_section(tuning.directory),
                       next_section(tuning.next)}};
}

Document document_of(const Bisection& bisection) {
  Document ends = document_of(bisection.ends);
  Section verdict{
      .title = "Verdict",
      .blocks = {Paragraph{ends.summary, "From the good commit to the bad one, " + ends.headline}},
      .is_self_evident = true};
  append(verdict.blocks, std::move(ends.introduction));
  Document document{
      .subject = ends.subject,
      .headline = bisection_headline(bisection.suspects.size()),
      .tone = bisection.suspects.empty() ? ends.tone : Tone::bad,
      .is_verdict = true,
      .introduction = {suspect_list(bisection.suspects)},
      .sections = {probes_section(bisection),
                   warnings_section(List{bisection.warnings}, "Warnings from the search"),
                   std::move(verdict)}};
  append(document.sections, std::move(ends.sections));
  document.sections.back() = next_section(bisection.next);  // It replaces that of the two ends.
  return document;
}

}  // namespace runbench::reports
