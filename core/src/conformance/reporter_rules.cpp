#include <fmt/format.h>

#include <limits>
#include <utility>

#include "conformance/rules.hpp"
#include "suite/options.hpp"

namespace runbench::conformance {
namespace {

Results results_of_one(const Description& plugin, RunResult run) {
  Results results{.plugin = plugin.name};
  for (const auto& [name, figure] : run.metrics) results.columns.push_back(name);
  results.cases.push_back({.id = "default",
                           .params = Value::Map(),
                           .status = run.status,
                           .metrics = run.status == Status::ok ? run.metrics : Figures(),
                           .runs = {std::move(run)}});
  return results;
}

/// Returns results that a reporter's author is likely to forget, each with its name.
std::vector<std::pair<std::string, Results>> edge_case_results(const Description& plugin) {
  const auto all_metrics = [&](std::optional<double> value) {
    Figures figures;
    for (const Metric& metric : plugin.metrics) figures[metric.name] = {value, metric.unit};
    return figures;
  };
  const auto passed = [&](Figures figures) {
    return results_of_one(plugin, {.status = Status::ok, .metrics = std::move(figures)});
  };
  const Failure failure{FailureKind::oom, "out of memory"};
  Results without_runs = results_of_one(plugin, {});
  without_runs.cases.front().runs.clear();
  return {
      {"no cases", {.plugin = plugin.name}},
      {"a case that passed", passed(all_metrics(1.5))},
      {"a failed case", results_of_one(plugin, {.status = Status::failed, .failure = failure})},
      {"a pending case", results_of_one(plugin, {})},
      {"a skipped case", results_of_one(plugin, {.status = Status::skipped, .reason = "no need"})},
      {"a case with no runs", without_runs},
      {"metrics with no value", passed(all_metrics(std::nullopt))},
      {"metrics that are NaN", passed(all_metrics(std::numeric_limits<double>::quiet_NaN()))},
      {"another plugin's metrics", passed({{"never_seen", {7}}})},
  };
}

/// Returns a comparison in which one side lacks a case and a metric.
Comparison edge_case_comparison(const Description& plugin) {
  Comparison comparison{.plugin = plugin.name, .gated = {"never_seen"}};
  for (const Verdict verdict : {Verdict::missing, Verdict::added, Verdict::unchecked}) {
    CaseComparison& point = comparison.cases.emplace_back();
    point.params = Value::Map{{"number", comparison.cases.size()}};
    point.id = fmt::format("number={}", comparison.cases.size());
    point.verdict = verdict;
  }
  comparison.cases.back().metrics["never_seen"].base = 7;
  return comparison;
}

/// A reporter may refuse what its format cannot hold, by throwing `Error`.
void require_no_fault(const std::string& format, const std::string& what,
                      const std::function<void()>& call) {
  try {
    refusal_of(call);
  } catch (const Error& error) {
    throw Error(fmt::format("asked for '{}' of {}, {}", format, what, error.what()),
                "a figure may be absent; read it with value_of()");
  }
}

}  // namespace

SkipReason reports_any_results(const Subject& subject) {
  const loader::LoadedPlugin& plugin = subject.plugin;
  for (const std::string& format : plugin.info().formats) {
    for (const auto& named : edge_case_results(plugin.description()))
      require_no_fault(format, named.first, [&] { plugin.report(format, named.second); });
    require_no_fault(format, "a comparison with missing cases", [&] {
      plugin.report_comparison(format, edge_case_comparison(plugin.description()));
    });
  }
  return {};
}

SkipReason declines_foreign_files(const Subject& subject) {
  const loader::LoadedPlugin& plugin = subject.plugin;
  const Value options = suite::options_for_reading(plugin.description(), subject.config);
  constexpr const char* kHint =
      "every reporter is offered every file, so return nothing for another format";
  for (const std::string& format : plugin.info().formats) {
    for (const char* file : {"/dev/null", "/proc/self/exe"}) {
      try {
        if (plugin.read(format, file, options)) throw Error("it returned results");
      } catch (const Error& error) {
        throw Error(fmt::format("asked to read {} as '{}': {}", file, format, error.what()), kHint);
      }
    }
  }
  return {};
}

}  // namespace runbench::conformance
