#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "formats/shell.hpp"
#include "formats/text.hpp"

#include "formats/unicode.hpp"
#include "measure/outcome.hpp"
#include "report/overview.hpp"
#include "report/reporters.hpp"
#include "report/terminal_table.hpp"
#include "report/terminal_text.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {
namespace fs = std::filesystem;
namespace {

using formats::printable;

std::string headline(const Results& results) {
  std::vector<std::string> counts;
  for (const Status status :
       {Status::ok, Status::failed, Status::incomplete, Status::pending, Status::skipped}) {
    const auto count = std::ranges::count(results.cases, status, &CaseResult::status);
    if (count > 0) counts.push_back(fmt::format("{} {}", count, detail::name_of(status)));
  }
  return fmt::format("{}: {}; {}\n", printable(results.plugin),
                     formats::counted(results.cases.size(), "case"), formats::join(counts, ", "));
}

std::string explain(const Results& results, const std::string& title, const Failure& failure) {
  return fmt::format("\n{}: {}\n{}", printable(title), detail::name_of(failure.kind),
                     failure_details(failure, results.directory));
}

std::string failures(const Results& results) {
  std::string out =
      results.setup_failure ? explain(results, "the set-up", *results.setup_failure) : "";
  for (const CaseResult& result : results.cases) {
    const RunResult* run = worst_run(result);
    if (run == nullptr || !run->failure) continue;
    out += explain(results, result.id, *run->failure);
    if (results.origin.empty() && !run->directory.empty() && !measure::was_interrupted(*run)) {
      out += fmt::format("  again: {}\n",
                         printable(formats::shell_quote(
                             nearby(fs::path(results.directory) / run->directory / "command.sh"))));
    }
  }
  return out;
}

/// Each distinct warning once, with the cases that drew it.
std::string warnings(const Results& results) {
  std::map<std::string, std::vector<std::string>> cases_by_warning;
  for (const CaseResult& result : results.cases) {
    for (const RunResult& run : result.runs) {
      for (const std::string& warning : run.warnings) {
        std::vector<std::string>& ids = cases_by_warning[warning];
        if (ids.empty() || ids.back() != result.id) ids.push_back(result.id);
      }
    }
  }
  std::string out = cases_by_warning.empty() ? "" : "\nWarnings\n";
  for (const auto& [warning, ids] : cases_by_warning) {
    const std::string who = ids.size() == 1 ? ids.front() : formats::counted(ids.size(), "case");
    out += paragraph(results.cases.size() == 1 ? warning : fmt::format("{}: {}", who, warning));
  }
  return out;
}

std::string packing_note(const Results& results) {
  const bool is_packed = std::ranges::any_of(results.cases, [](const CaseResult& result) {
    return std::ranges::any_of(result.runs, &RunResult::packed);
  });
  return is_packed ? "\nRuns were packed side by side, which may have disturbed their timings.\n"
                   : "";
}

std::string footer(const Results& results) {
  if (results.directory.empty() || !results.origin.empty()) return "";
  const std::string directory = printable(formats::shell_quote(nearby(results.directory)));
  const bool has_work_left = std::ranges::any_of(results.cases, [](const CaseResult& result) {
    return std::ranges::any_of(result.runs, [](const RunResult& run) {
      return run.status == Status::pending || measure::was_interrupted(run);
    });
  });
  return fmt::format(
      "\nResults: {}\n{}", directory,
      has_work_left ? fmt::format("To do the rest: runbench resume {}\n", directory) : "");
}

}  // namespace

std::string terminal(const Results& results) {
  const std::string verdict =
      results.comparison ? terminal_comparison(*results.comparison) + '\n' : "";
  return verdict + headline(results) + ranked_table(results) + failures(results) +
         warnings(results) + packing_note(results) + footer(results);
}

}  // namespace runbench::reports
