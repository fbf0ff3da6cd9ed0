// The document on a bisection.
#include <fmt/format.h>

#include "formats/unicode.hpp"
#include "report/content/changes.hpp"
#include "report/content/documents.hpp"
#include "report/content/wording.hpp"

namespace runbench::reports {
namespace {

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
  if (change.verdict == Verdict::unsure) verdict = {.text = "unsure", .tone = Tone::doubtful};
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
