#include "report/content/failures.hpp"

#include <fmt/format.h>

#include <algorithm>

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
  if (!results.origin.empty() || run->directory.empty()) return report;
  report.run_directory = fs::path(results.directory) / run->directory;
  if (!measure::was_interrupted(*run))
    report.rerun = shell_path(report.run_directory / "command.sh");
  return report;
}

std::optional<FailureReport> failure_of(const CaseComparison& compared, const Results* results,
                                        const CaseResult* result, std::string subject) {
  if (!compared.failure) return std::nullopt;
  if (auto report = result != nullptr ? failure_of(*results, *result, subject) : std::nullopt)
    return report;
  return FailureReport(std::move(subject), *compared.failure, {});
}

std::optional<FailureReport> setup_failure_of(const std::optional<Failure>& failure,
                                              const fs::path& root) {
  if (!failure) return std::nullopt;
  FailureReport report("the set-up", *failure, root);
  report.run_directory = fs::path(report.failure.file).parent_path();
  return report;
}

std::vector<FailureReport> failures_of(const Results& results, const Comparison* comparison) {
  std::vector<FailureReport> failures;
  if (auto report = setup_failure_of(results.setup_failure, results.directory))
    failures.push_back(*std::move(report));
  if (results.ok()) return failures;
  const Parameters parameters(results.cases);
  const CaseIndex<CaseComparison> compared_cases(comparison);
  for (const CaseResult& result : results.cases) {
    auto report = failure_of(results, result, parameters.label(result));
    if (!report) continue;
    const CaseComparison* compared = compared_cases.find(result.id);
    report->is_known = compared != nullptr && compared->verdict == Verdict::known_failure;
    failures.push_back(*std::move(report));
  }
  std::ranges::stable_sort(failures, {}, &FailureReport::is_known);
  return failures;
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
  std::vector<std::string> kinds;
  for (const auto& [kind, count] : counts) kinds.push_back(fmt::format("{} {}", count, kind));
  return {formats::join(kinds, ", "), kinds.empty() ? "" : "Failures"};
}

}  // namespace runbench::reports
