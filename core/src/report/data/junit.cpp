#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "measure/metrics.hpp"
#include "measure/sources.hpp"
#include "report/content/changes.hpp"
#include "report/content/failures.hpp"
#include "report/content/wording.hpp"
#include "report/formats.hpp"
#include "report/html/markup.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {
namespace {

struct TestCase {
  enum class Result { passed, failure, error, skipped };

  std::string name;
  Result result = Result::passed;
  std::string type;
  std::string message;
  std::string details;
  std::string output;
  double seconds = 0;

  bool fails() const { return result == Result::failure || result == Result::error; }
};

using TestResult = TestCase::Result;

void add_failure(TestCase& test, const FailureReport& failure) {
  test.type = detail::name_of(failure.failure.kind);
  test.message = test.type + ": " + failure.failure.message;
  test.details += render_terminal(failure.details());
}

void add_measurements(TestCase& test, const CaseResult& result) {
  for (const auto& [name, figure] : result.metrics) {
    if (!figure.value) continue;
    test.output += fmt::format(
        "{}: {}{}\n", name, with_unit(*figure.value, figure.unit),
        figure.source.empty() ? "" : ", from " + measure::describe_source(figure.source));
  }
  for (const RunResult& run : result.runs) {
    const double seconds = value_of(run.metrics, measure::kWallTime).value_or(0);
    if (std::isfinite(seconds)) test.seconds += seconds;
    for (const std::string& warning : run.warnings) test.output += "warning: " + warning + '\n';
  }
}

TestCase test_of(const Results& results, const CaseResult& result) {
  TestCase test{.name = result.id};
  add_measurements(test, result);
  if (result.status == Status::ok) return test;
  test.result = result.status == Status::skipped ? TestResult::skipped : TestResult::error;
  test.type = test.message = detail::name_of(result.status);
  if (const RunResult* run = worst_run(result); run != nullptr && !run->reason.empty())
    test.message = run->reason;
  if (const auto failure = failure_of(results, result, "")) add_failure(test, *failure);
  return test;
}

TestResult test_result_of(const CaseComparison& compared, bool fails_when_unsure) {
  switch (compared.verdict) {
    case Verdict::worse: return TestResult::failure;
    case Verdict::unsure: return fails_when_unsure ? TestResult::failure : TestResult::skipped;
    case Verdict::known_failure: return TestResult::skipped;
    case Verdict::newly_failed:
    case Verdict::missing:
    case Verdict::unchecked: return TestResult::error;
    default: return compared.failure ? TestResult::error : TestResult::passed;
  }
}

TestCase test_of(const Comparison& comparison, const CaseComparison& compared) {
  const Names metrics = notable_metrics(comparison, compared);
  Table findings = findings_table();
  add_findings(findings, "", compared, metrics);
  TestCase test{.name = compared.id,
                .result = test_result_of(compared, comparison.fails_when_unsure(compared)),
                .type = detail::name_of(compared.verdict),
                .message = words_for(compared.verdict),
                .details = render_terminal(Blocks{findings})};
  for (const std::string& name : metrics) {
    const std::string change = change_text(compared.metrics.at(name));
    test.message += fmt::format("; {} {}", name, change.empty() ? "was not compared" : change);
  }
  for (const auto& [name, change] : compared.metrics) {
    if (change.verdict != Verdict::unchecked)
      test.output +=
          fmt::format("judged {}: {} ({})\n", name, words_for(change.verdict), basis_text(change));
  }
  return test;
}

/// Adds an error for the whole suite if no test fails, as when there are no cases.
void make_suite_fail(std::vector<TestCase>& tests, const std::string& message) {
  if (std::ranges::none_of(tests, &TestCase::fails))
    tests.push_back({"the whole suite", TestResult::error, "incomplete", message});
}

/// The comparison may be null.
std::vector<TestCase> tests_of(const Results& results, const Comparison* comparison) {
  const std::vector<FailureReport> failures = failures_of(results, comparison);
  std::vector<TestCase> tests;
  if (results.setup_failure)
    add_failure(tests.emplace_back(TestCase{failures.front().subject, TestResult::error}),
                failures.front());
  if (comparison == nullptr) {
    for (const CaseResult& result : results.cases) tests.push_back(test_of(results, result));
    if (!results.ok()) make_suite_fail(tests, status_counts(results));
    return tests;
  }
  const auto failed = by_case(failures);
  auto measured = cases_by_id(&results);
  for (const CaseComparison& compared : comparison->cases) {
    TestCase& test = tests.emplace_back(test_of(*comparison, compared));
    if (compared.failure) add_failure(test, failed.at(compared.id));
    if (const CaseResult* result = measured[compared.id]) add_measurements(test, *result);
  }
  if (comparison->verdict == Outcome::incomplete)
    make_suite_fail(tests, words_for(comparison->verdict) + ": " + verdict_counts(*comparison));
  return tests;
}

Markup result_element(const TestCase& test) {
  if (test.result == TestResult::passed) return {};
  if (test.result == TestResult::skipped)
    return markup("      <skipped message=\"{}\"/>\n", test.message);
  return markup("      <{0} type=\"{1}\" message=\"{2}\">{3}</{0}>\n",
                test.result == TestResult::failure ? "failure" : "error", test.type, test.message,
                test.details.empty() ? test.message : test.details);
}

std::string junit_document(const std::string& plugin, const std::vector<TestCase>& tests) {
  const std::string suite = "runbench." + plugin;
  std::map<std::string, int> uses;  // Readers keep only one test for each name.
  Markup body;
  double seconds = 0;
  for (const TestCase& test : tests) {
    const std::string name = test.name.empty() ? plugin : test.name;
    const int use = ++uses[name];
    seconds += test.seconds;
    body += markup("    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">\n{}", suite,
                   use == 1 ? name : fmt::format("{} ({})", name, use), test.seconds,
                   result_element(test));
    if (!test.output.empty()) body += markup("      <system-out>{}</system-out>\n", test.output);
    body += markup("    </testcase>\n");
  }
  const auto count = [&](TestResult result) {
    return std::ranges::count(tests, result, &TestCase::result);
  };
  const Markup totals =
      markup(R"(tests="{}" failures="{}" errors="{}" time="{:.3f}")", tests.size(),
             count(TestResult::failure), count(TestResult::error), seconds);
  return markup(
             "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"runbench\" {0}>\n"
             "  <testsuite name=\"{1}\" {0} skipped=\"{2}\">\n{3}  </testsuite>\n</testsuites>\n",
             totals, suite, count(TestResult::skipped), body)
      .source;
}

}  // namespace

std::string junit(const Results& results) {
  return junit_document(results.plugin, tests_of(results, comparison_of(results)));
}

std::string junit(const Comparison& comparison) {
  return junit_document(comparison.plugin, tests_of(new_side(comparison), &comparison));
}

}  // namespace runbench::reports
