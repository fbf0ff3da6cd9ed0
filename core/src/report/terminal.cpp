#include <fmt/format.h>

#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "report/failure_reports.hpp"
#include "report/overview.hpp"
#include "report/phrases.hpp"
#include "report/reporters.hpp"
#include "report/terminal_comparison.hpp"
#include "report/terminal_table.hpp"
#include "report/terminal_text.hpp"

namespace runbench::reports {
namespace {

std::string winners_text(const Ranking& ranking) {
  std::string out;
  for (const Ranking::Winner& winner : ranking.winners) out += paragraph(winner.text(), 0);
  return out.empty() ? out : '\n' + out;
}

std::string failures_text(const Results& results, const Parameters& parameters) {
  std::string out;
  for (const FailureReport& trouble : troubles(results, parameters))
    out += '\n' + flush_paragraph(trouble.title()) + failure_details(trouble, 2);
  return out;
}

std::string footer(const Results& results) {
  const std::string resume = resume_command(results);
  return where_results_are(results) +
         (resume.empty() ? "" : fmt::format("To do the rest: {}\n", formats::printable(resume)));
}

}  // namespace

std::string terminal(const Results& results) {
  const CaseTable table(results);
  const Parameters& parameters = table.parameters;
  std::string summary =
      paragraph(results.plugin + ": " + status_counts(results), 0) +
      flush_paragraph(formats::join(parameters.constants(), ", ")) + '\n' + fitted_table(table) +
      winners_text(table.ranking) + failures_text(results, parameters) +
      titled_list("Not run", skip_reasons(results, parameters)) +
      titled_list("Warnings", at_most(kMostWarnings, run_warnings(results, parameters))) +
      footer(results);
  if (!results.comparison) return summary;
  return verdict_before_results(*results.comparison) + '\n' + summary +
         next_step(results.comparison->next);
}

}  // namespace runbench::reports
