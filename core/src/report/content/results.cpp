// The document on a sweep's results, on a comparison, or on both.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "compare/next_step.hpp"
#include "formats/differences.hpp"
#include "measure/outcome.hpp"
#include "report/content/case_table.hpp"
#include "report/content/comparison.hpp"
#include "report/content/documents.hpp"
#include "report/content/failures.hpp"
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
  return {Section{.title = title, .blocks = {std::move(facts)}, .is_folded = is_long},
          Shown::in_html};
}

Section provenance_section(const Value& provenance) {
  if (!provenance.is_map()) return {};
  Section section{"Provenance"};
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

/// The sections on a set of results, which both kinds of document have.
class ResultSections {
 public:
  ResultSections(const Results& results, const Comparison* comparison, Details details)
      : results_(results),
        details_(std::move(details)),
        parameters_(results.cases),
        ranking_(rank_cases(results, parameters_)),
        failures_(failures_of(results, comparison)) {}

  Document alone() && {
    constexpr std::size_t kMostHighlights = 4;
    const bool has_failed =
        results_.setup_failure ||
        std::ranges::count(results_.cases, Status::failed, &CaseResult::status) > 0;
    Document document{.subject = results_.plugin,
                      .headline = results_.ok() ? "Passed"
                                  : has_failed  ? "Failed"
                                                : "Incomplete",
                      .summary = status_counts(results_),
                      .tone = results_.ok() ? Tone::good : Tone::bad,
                      .origin = origin_of(results_),
                      .introduction = {{failure_counts(failures_), Shown::in_html}}};
    for (std::size_t i = 0; i < std::min(ranking_.winners.size(), kMostHighlights); ++i)
      document.introduction.emplace_back(ranking_.winners[i].paragraph(), Shown::in_html);
    document.introduction.emplace_back(Tags{parameters_.constants()});
    document.sections = {{.title = "Cases", .blocks = cases(), .is_self_evident = true}};
    append(document.sections, outcomes("Warnings"));
    append(document.sections, {curves(), provenance_section(results_.provenance)});
    append(document.sections,
           {directory_section(own_directory(results_)), commands(std::nullopt, Shown::everywhere)});
    return document;
  }

  /// If the verdict `stands_alone`, only HTML goes on to the results.
  Document after_verdict(const Comparison& comparison, bool stands_alone) && {
    Document document =
        verdict_document(comparison, stands_alone,
                         {side_note("Base", details_.base.get()), side_note("New", &results_)});
    document.origin = origin_of(results_);
    document.introduction.emplace(document.introduction.begin(), failure_counts(failures_),
                                  Shown::in_html);
    Blocks table{{Paragraph{status_counts(results_), results_.plugin}, Shown::in_summary},
                 {Tags{parameters_.constants()}, Shown::in_summary}};
    append(table, cases());
    std::vector<Section> sections{curves()};
    sections.push_back({.title = "New results",
                        .blocks = std::move(table),
                        .is_self_evident = true,
                        .is_folded = true});
    append(sections, outcomes("Warnings from the runs"));
    sections.push_back(provenance_section(results_.provenance));
    for (std::size_t i = 0; stands_alone && i < sections.size(); ++i) {
      keep_shown(sections[i].blocks, Medium::html);
      for (Block& block : sections[i].blocks) block.shown = Shown::in_html;
    }
    append(document.sections, std::move(sections));
    if (!stands_alone || is_stored(comparison))
      document.sections.push_back(directory_section(own_directory(results_)));
    document.sections.push_back(
        commands(comparison.next, stands_alone ? Shown::in_html : Shown::everywhere));
    return document;
  }

 private:
  /// Returns whether the result directory holds this verdict, as it does after an `ab`.
  bool is_stored(const Comparison& comparison) const {
    return results_.comparison &&
           detail::encode(*results_.comparison) == detail::encode(comparison);
  }

  Blocks cases() const {
    Blocks blocks;
    blocks.emplace_back(case_table(results_, parameters_, ranking_, details_.runs));
    for (const Ranking::Winner& winner : ranking_.winners)
      blocks.emplace_back(winner.paragraph(), Shown::in_summary);
    return blocks;
  }

  /// It uses up the runs' charts, so it must be called after `cases`.
  Section curves() {
    Section section = curves_section(std::move(details_.runs), details_.runs_left_out, parameters_);
    if (!details_.problem.empty())
      section.blocks.push_back(html_note("Some curves are missing: " + details_.problem));
    return section;
  }

  std::vector<Section> outcomes(const std::string& title_of_warnings) const {
    std::vector<std::string> warnings =
        distinct_texts(results_, parameters_, [](const RunResult& run) { return run.warnings; });
    if (any_run(results_, [](const RunResult& run) { return run.packed; }))
      warnings.emplace(warnings.begin(),
                       "Runs were packed side by side, which may have disturbed their timings.");
    const auto reason = [](const RunResult& run) { return std::vector{run.reason}; };
    return {{"Charts", sweep_charts(results_, parameters_, ranking_)},
            failures_section(failures_, details_.excerpts),
            {.title = "Not run",
             .blocks = {List{distinct_texts(results_, parameters_, reason)}},
             .is_folded = true},
            warnings_section({std::move(warnings), kMostWarnings}, title_of_warnings)};
  }

  /// Returns the next command, after the one that finishes the sweep if runs are left.
  Section commands(const std::optional<NextStep>& next, Shown shows_resume) const {
    Section section = next_section(next);
    if (own_directory(results_).empty() || !any_run(results_, measure::is_undone)) return section;
    const std::string resume = "runbench resume " + shell_path(results_.directory);
    if (!next || next->command != resume)
      section.blocks.emplace(section.blocks.begin(), Code{{resume}, "To do the remaining runs"},
                             shows_resume);
    return section;
  }

  const Results& results_;
  Details details_;
  Parameters parameters_;
  Ranking ranking_;
  std::vector<FailureReport> failures_;
};

}  // namespace

Document document_of(const Results& results, Details details) {
  if (!results.comparison) return ResultSections(results, nullptr, std::move(details)).alone();
  return ResultSections(results, &*results.comparison, std::move(details))
      .after_verdict(*results.comparison, false);
}

Document document_of(const Comparison& comparison, Details details) {
  const Results nothing;
  return ResultSections(comparison.candidate ? *comparison.candidate : nothing, &comparison,
                        std::move(details))
      .after_verdict(comparison, true);
}

}  // namespace runbench::reports
