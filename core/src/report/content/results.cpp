// The document on a sweep's results, on a comparison, or on both.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "compare/next_step.hpp"
#include "formats/tree.hpp"
#include "measure/outcome.hpp"
#include "report/content/documents.hpp"
#include "report/content/wording.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {
namespace {

/// Returns the text at a path of the provenance, whatever shape a plugin's format gave it.
std::string fact_at(const Value& provenance, std::initializer_list<const char*> path) {
  const Value* node = &provenance;
  for (const char* key : path) {
    if (!node->is_map()) return "";
    node = &(*node)[key];
  }
  return text_of(*node);
}

/// Says when, where and from what code the results came, as far as that is known.
std::vector<std::string> origin_of(const Results& results) {
  const auto fact = [&](auto... path) { return fact_at(results.provenance, {path...}); };
  return {formats::replaced(formats::replaced(fact("started"), "T", " "), "Z", " UTC"),
          fact("host", "name"),
          join_nonempty({fact("git", "branch"), fact("git", "commit").substr(0, 10),
                         fact("git", "dirty") == "true" ? "(modified)" : ""},
                        " ")};
}

Block side_note(const std::string& title, const Results* side) {
  if (side == nullptr) return html_note("");
  const std::string origin = join_nonempty(
      {comparison::display_path(side->directory), join_nonempty(origin_of(*side), ", ")}, ", ");
  return html_note(origin.empty() ? "" : title + ": " + origin);
}

Block provenance_panel(const std::string& title, const Value& tree) {
  constexpr std::size_t kMostOpenFacts = 10;
  Fields facts;
  for (const Difference& leaf : formats::differences({}, tree))
    facts.items.emplace_back(leaf.name, leaf.candidate == "" ? "\"\"" : text_of(leaf.candidate));
  const bool is_long = facts.items.size() > kMostOpenFacts;
  return Section{.title = title, .blocks = {std::move(facts)}, .is_folded = is_long};
}

Section provenance_section(const Value& provenance) {
  if (!provenance.is_map()) return {};
  Section section{.title = "Provenance", .shown = Shown::in_html};
  Value scalars = Value::Map();
  for (const auto& [name, value] : provenance.map()) {
    if (value.is_scalar()) {
      scalars.set(name, value);
    } else {
      section.blocks.push_back(provenance_panel(name, value));
    }
  }
  section.blocks.insert(section.blocks.begin(), provenance_panel("sweep", scalars));
  return section;
}

bool any_run(const Results& results, bool (*holds)(const RunResult&)) {
  return std::ranges::any_of(results.cases, [&](const CaseResult& result) {
    return std::ranges::any_of(result.runs, holds);
  });
}

/// Returns each distinct text of the runs once, after its case or the number of its cases.
template <class TextsOf>
std::vector<std::string> distinct_texts(const Results& results, const Parameters& parameters,
                                        TextsOf texts_of) {
  std::map<std::string, std::vector<const CaseResult*>> cases_by_text;
  for (const CaseResult& result : results.cases) {
    for (const RunResult& run : result.runs) {
      for (const std::string& text : texts_of(run)) {
        std::vector<const CaseResult*>& cases = cases_by_text[text];
        if (cases.empty() || cases.back() != &result) cases.push_back(&result);
      }
    }
  }
  cases_by_text.erase("");
  std::vector<std::string> lines;
  for (const auto& [text, cases] : cases_by_text) {
    const std::string who = cases.size() == 1 ? parameters.label(*cases.front())
                                              : formats::counted(cases.size(), "case");
    lines.push_back(results.cases.size() == 1 ? text : who + ": " + text);
  }
  return lines;
}

/// Returns the sections that follow the table of cases.
std::vector<Section> outcome_sections(const Results& results, const Parameters& parameters,
                                      Section failures, const std::string& title_of_warnings) {
  std::vector<std::string> warnings =
      distinct_texts(results, parameters, [](const RunResult& run) { return run.warnings; });
  if (any_run(results, [](const RunResult& run) { return run.packed; }))
    warnings.emplace(warnings.begin(),
                     "Runs were packed side by side, which may have disturbed their timings.");
  const auto reason = [](const RunResult& run) { return std::vector{run.reason}; };
  return {std::move(failures),
          {.title = "Not run",
           .blocks = {List{distinct_texts(results, parameters, reason)}},
           .is_folded = true},
          warnings_section({std::move(warnings), kMostWarnings}, title_of_warnings)};
}

Document status_document(const Results& results, const Parameters& parameters,
                         const Ranking& ranking) {
  constexpr std::size_t kMostHighlights = 4;
  const bool has_failed = results.setup_failure || std::ranges::count(results.cases, Status::failed,
                                                                      &CaseResult::status) > 0;
  Document document{results.plugin, has_failed ? "Failed" : "Incomplete", status_counts(results),
                    Tone::bad};
  if (results.ok()) document = {results.plugin, "Passed", document.summary, Tone::good};
  for (std::size_t i = 0; i < std::min(ranking.winners.size(), kMostHighlights); ++i)
    document.introduction.emplace_back(ranking.winners[i], Shown::in_html);
  document.introduction.emplace_back(Tags{parameters.constants});
  return document;
}

/// Returns the next command, after the one that finishes the sweep if runs are left.
Section commands_section(const Results& results, const std::optional<NextStep>& next,
                         Shown resume_shown) {
  Section section = next_section(next);
  if (own_directory(results).empty() || !any_run(results, measure::is_undone)) return section;
  const std::string resume = "runbench resume " + shell_path(results.directory);
  if (!next || next->command != resume)
    section.blocks.emplace(section.blocks.begin(), Code{{resume}, "To do the remaining runs"},
                           resume_shown);
  return section;
}

/// The comparison may be null. If it `stands_alone`, only HTML goes on to show the results.
Document results_document(const Results& results, const Comparison* comparison, bool stands_alone,
                          const Details& details) {
  const Parameters parameters(results.cases);
  const Ranking ranking = rank_cases(results, parameters);
  const std::vector<FailureReport> failures = failures_of(results, comparison);
  const bool is_compared = comparison != nullptr;
  Document document =
      is_compared
          ? verdict_document(*comparison, by_case(failures), stands_alone,
                             {side_note("Base", details.base.get()), side_note("New", &results)})
          : status_document(results, parameters, ranking);
  document.origin = origin_of(results);
  document.introduction.emplace(document.introduction.begin(), failure_counts(failures),
                                Shown::in_html);

  Section cases{.title = is_compared ? "New results" : "Cases",
                .is_self_evident = true,
                .is_folded = is_compared};
  if (is_compared)
    cases.blocks = {{Paragraph{status_counts(results), results.plugin}, Shown::in_summary},
                    {Tags{parameters.constants}, Shown::in_summary}};
  cases.blocks.emplace_back(case_table(results, parameters, ranking, details.runs));
  for (const Paragraph& winner : ranking.winners)
    cases.blocks.emplace_back(winner, Shown::in_summary);
  cases.blocks.emplace_back(Paragraph{sources_text(results, details.base.get())});

  std::vector<Section> sections;
  sections.push_back(std::move(cases));
  sections.push_back({"Charts", sweep_charts(results, parameters, ranking)});
  append(sections,
         outcome_sections(results, parameters, failures_section(failures, details.excerpts),
                          is_compared ? "Warnings from the runs" : "Warnings"));
  sections.insert(is_compared ? sections.begin() : sections.end(),
                  curves_section(details, parameters));
  sections.push_back(provenance_section(results.provenance));
  for (Section& section : sections) {
    if (stands_alone) section.shown = Shown::in_html;
    document.sections.push_back(std::move(section));
  }

  // The result directory is worth naming only if it holds this verdict, as it does after an `ab`.
  if (!stands_alone ||
      (results.comparison && detail::encode(*results.comparison) == detail::encode(*comparison)))
    document.sections.push_back(directory_section(own_directory(results)));
  document.sections.push_back(commands_section(results,
                                               is_compared ? comparison->next : std::nullopt,
                                               stands_alone ? Shown::in_html : Shown::everywhere));
  return document;
}

}  // namespace

Document document_of(const Results& results, const Details& details) {
  return results_document(results, comparison_of(results), false, details);
}

Document document_of(const Comparison& comparison, const Details& details) {
  return results_document(new_side(comparison), &comparison, true, details);
}

}  // namespace runbench::reports
