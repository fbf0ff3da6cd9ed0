#include "report/failure_reports.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "compare/next_step.hpp"
#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "measure/outcome.hpp"
#include "report/overview.hpp"
#include "report/terminal_text.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {
namespace fs = std::filesystem;
namespace {

Failure located(Failure failure, const fs::path& root) {
  if (!failure.file.empty()) failure.file = comparison::display_path(root / failure.file);
  return failure;
}

template <class TextsOf>
std::vector<std::string> gathered(const Results& results, const Parameters& parameters,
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
  std::vector<std::string> lines;
  for (const auto& [text, cases] : cases_by_text) {
    const std::string who = cases.size() == 1 ? parameters.label(*cases.front())
                                              : formats::counted(cases.size(), "case");
    lines.push_back(results.cases.size() == 1 ? text : who + ": " + text);
  }
  return lines;
}

}  // namespace

std::string FailureReport::title() const { return subject + ": " + detail::name_of(failure.kind); }

std::optional<FailureReport> failure_report_of(const Results& results, const CaseResult& result,
                                               std::string subject) {
  const RunResult* run = worst_run(result);
  if (run == nullptr || !run->failure) return std::nullopt;
  FailureReport trouble{std::move(subject), located(*run->failure, results.directory), "",
                        result.id};
  if (!results.origin.empty() || run->directory.empty()) return trouble;
  trouble.run_directory = fs::path(results.directory) / run->directory;
  if (!measure::was_interrupted(*run))
    trouble.again =
        formats::shell_quote(comparison::display_path(trouble.run_directory / "command.sh"));
  return trouble;
}

std::optional<FailureReport> ComparedFailures::of(const CaseComparison& judged,
                                                  std::string subject) const {
  if (!judged.failure) return std::nullopt;
  if (const CaseResult* result = cases_.find(judged.id)) {
    if (auto found = failure_report_of(*side_, *result, subject)) return found;
  }
  return FailureReport{std::move(subject), located(*judged.failure, {})};
}

std::optional<FailureReport> setup_failure_report(const Results& results) {
  if (!results.setup_failure) return std::nullopt;
  const Failure failure = located(*results.setup_failure, results.directory);
  return FailureReport{.subject = "the set-up",
                       .failure = failure,
                       .run_directory = fs::path(failure.file).parent_path()};
}

std::vector<FailureReport> troubles(const Results& results, const Parameters& parameters) {
  std::vector<FailureReport> found;
  if (auto trouble = setup_failure_report(results)) found.push_back(*std::move(trouble));
  for (const CaseResult& result : results.cases) {
    if (auto trouble = failure_report_of(results, result, parameters.label(result)))
      found.push_back(*std::move(trouble));
  }
  return found;
}

std::vector<FailureReport> new_failures(const Comparison& comparison,
                                        const Parameters& parameters) {
  const ComparedFailures all(comparison);
  std::vector<FailureReport> found;
  for (const CaseComparison& judged : comparison.cases) {
    if (judged.verdict == Verdict::known_failure) continue;
    if (auto trouble = all.of(judged, parameters.label(judged)))
      found.push_back(*std::move(trouble));
  }
  return found;
}

std::string failure_details(const FailureReport& trouble, std::size_t indent) {
  std::string details = failure_details(trouble.failure, {}, indent);
  if (trouble.again.empty()) return details;
  return details + std::string(indent, ' ') + "again: " + formats::printable(trouble.again) + '\n';
}

std::vector<std::string> run_warnings(const Results& results, const Parameters& parameters) {
  std::vector<std::string> lines =
      gathered(results, parameters, [](const RunResult& run) { return run.warnings; });
  const bool is_packed = std::ranges::any_of(results.cases, [](const CaseResult& result) {
    return std::ranges::any_of(result.runs, &RunResult::packed);
  });
  if (is_packed)
    lines.insert(lines.begin(),
                 "Runs were packed side by side, which may have disturbed their timings.");
  return lines;
}

std::vector<std::string> skip_reasons(const Results& results, const Parameters& parameters) {
  return gathered(results, parameters, [](const RunResult& run) {
    return std::vector<std::string>(run.reason.empty() ? 0 : 1, run.reason);
  });
}

std::string resume_command(const Results& results) {
  const bool has_work_left = std::ranges::any_of(results.cases, [](const CaseResult& result) {
    return std::ranges::any_of(result.runs, measure::is_undone);
  });
  return has_work_left && has_own_directory(results)
             ? "runbench resume " +
                   formats::shell_quote(comparison::display_path(results.directory))
             : "";
}

}  // namespace runbench::reports
