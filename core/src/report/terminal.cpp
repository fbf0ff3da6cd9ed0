#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "formats/text_table.hpp"
#include "formats/unicode.hpp"
#include "measure/outcome.hpp"
#include "report/overview.hpp"
#include "report/reporters.hpp"
#include "report/terminal_table.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {
namespace fs = std::filesystem;
namespace {

using formats::printable;

/// A path of the result directory, as short as it can be written from here.
std::string path_in(const Results& results, const std::string& relative) {
  fs::path path =
      relative.empty() ? fs::path(results.directory) : fs::path(results.directory) / relative;
  std::error_code ignored;
  const fs::path near = path.lexically_relative(fs::current_path(ignored));
  return !near.empty() && *near.begin() != ".." ? near : path;
}

std::string paragraph(std::string_view label, const std::string& text) {
  return fmt::format("  {}{}\n", label, formats::wrapped(printable(text), 90, "    "));
}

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
  std::string out = fmt::format("\n{}: {}\n{}", printable(title), detail::name_of(failure.kind),
                                paragraph("", failure.message));
  if (!failure.hint.empty()) out += paragraph("hint: ", failure.hint);
  if (!failure.file.empty()) {
    out += fmt::format(
        "  log: {}\n",
        printable(Location{path_in(results, failure.file), static_cast<int>(failure.line)}.text()));
  }
  return out;
}

std::string failures(const Results& results) {
  std::string out =
      results.setup_failure ? explain(results, "the set-up", *results.setup_failure) : "";
  for (const CaseResult& result : results.cases) {
    const RunResult* run = worst_run(result);
    if (run == nullptr || !run->failure) continue;
    out += explain(results, result.id, *run->failure);
    if (!run->directory.empty() && !measure::was_interrupted(*run)) {
      out += fmt::format(
          "  again: {}\n",
          printable(formats::shell_quote(path_in(results, run->directory + "/command.sh"))));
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
    out += paragraph("", results.cases.size() == 1 ? warning : fmt::format("{}: {}", who, warning));
  }
  return out;
}

std::string footer(const Results& results) {
  if (results.directory.empty()) return "";
  const std::string directory = printable(formats::shell_quote(path_in(results, "")));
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
  return headline(results) + ranked_table(results) + failures(results) + warnings(results) +
         footer(results);
}

}  // namespace runbench::reports
