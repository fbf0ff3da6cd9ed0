#include "report/content/failures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "compare/next_step.hpp"
#include "measure/outcome.hpp"
#include "report/content/wording.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {
namespace fs = std::filesystem;

FailureReport::FailureReport(std::string what, Failure cause, const fs::path& root)
    : subject(std::move(what)), failure(std::move(cause)) {
  if (!failure.file.empty()) failure.file = comparison::display_path(root / failure.file);
}

std::string FailureReport::place() const {
  return failure.file.empty() ? "" : Location{failure.file, static_cast<int>(failure.line)}.text();
}

Blocks FailureReport::details() const {
  return {Paragraph{.text = failure.message, .is_quoted = true},
          Paragraph{failure.hint, failure.hint.empty() ? "" : "hint"},
          Fields{{{"log", place()}, {"rerun", rerun}}}};
}

Section FailureReport::section() const {
  return {.title = subject,
          .blocks = details(),
          .badges = {{detail::name_of(failure.kind), Tone::bad},
                     {is_known ? "the base failed too" : ""}}};
}

std::optional<FailureReport> failure_of(const Results& results, const CaseResult& result,
                                        std::string subject) {
  const RunResult* run = worst_run(result);
  if (run == nullptr || !run->failure) return std::nullopt;
  FailureReport report(std::move(subject), *run->failure, results.directory);
  report.case_id = result.id;
  if (!results.origin.empty() || run->directory.empty()) return report;
  report.run_directory = fs::path(results.directory) / run->directory;
  if (!measure::was_interrupted(*run))
    report.rerun = shell_path(report.run_directory / "command.sh");
  return report;
}

std::vector<FailureReport> failures_of(const Results& results, const Comparison* comparison) {
  std::vector<FailureReport> failures;
  if (results.setup_failure) {
    FailureReport& report =
        failures.emplace_back("the set-up", *results.setup_failure, results.directory);
    report.run_directory = fs::path(report.failure.file).parent_path();
  }
  const Parameters parameters(results.cases);
  for (const CaseResult& result : results.cases) {
    if (auto report = failure_of(results, result, parameters.label(result)))
      failures.push_back(*std::move(report));
  }
  if (comparison == nullptr) return failures;
  const auto of_runs = by_case(failures);
  std::set<std::optional<std::string>> known;
  for (const CaseComparison& compared : comparison->cases) {
    if (compared.verdict == Verdict::known_failure) known.insert(compared.id);
    if (compared.failure && !of_runs.contains(compared.id))
      failures.emplace_back(parameters.label(compared), *compared.failure, "").case_id =
          compared.id;
  }
  for (FailureReport& report : failures) report.is_known = known.contains(report.case_id);
  std::ranges::stable_sort(failures, {}, &FailureReport::is_known);
  return failures;
}

std::map<std::string, FailureReport> by_case(const std::vector<FailureReport>& failures) {
  std::map<std::string, FailureReport> found;
  for (const FailureReport& report : failures) {
    if (report.case_id) found.emplace(*report.case_id, report);
  }
  return found;
}

Section failures_section(const std::vector<FailureReport>& failures,
                         const std::map<std::string, LogExcerpt>& excerpts) {
  constexpr std::size_t kOpenPanels = 3;
  Section section{.title = "Failures", .is_self_evident = true};
  for (const FailureReport& report : failures) {
    Section panel = report.section();
    panel.is_folded = report.is_known || section.blocks.size() >= kOpenPanels;
    if (const auto excerpt = excerpts.find(report.place()); excerpt != excerpts.end())
      panel.blocks.emplace_back(excerpt->second);
    section.blocks.emplace_back(std::move(panel));
  }
  if (failures.size() > kMostExcerpts)
    section.blocks.push_back(html_note(
        fmt::format("Only the first {} failures show an excerpt of their log.", kMostExcerpts)));
  return section;
}

Paragraph failure_counts(const std::vector<FailureReport>& failures) {
  std::map<std::string, std::size_t> counts;
  for (const FailureReport& report : failures) {
    if (!report.is_known) ++counts[detail::name_of(report.failure.kind)];
  }
  return {counts_text(counts), counts.empty() ? "" : "Failures"};
}

}  // namespace runbench::reports
