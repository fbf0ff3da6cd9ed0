// The API's reports on everything but results and comparisons, which api/reporters.cpp serves.
#include "runbench/report.hpp"

#include "formats/credentials.hpp"
#include "formats/text.hpp"
#include "report/content/documents.hpp"
#include "report/data/formats.hpp"
#include "report/render.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "system/secrets.hpp"

namespace runbench {
namespace {

template <class Subject>
std::string report_on(const Subject& subject, const std::string& noun, const std::string& format) {
  if (format == "terminal") return reports::render_terminal(reports::document_of(subject));
  if (format == "markdown") return reports::render_markdown(reports::document_of(subject));
  if (format == "html") return reports::render_html(reports::document_of(subject));
  if (format == "json") return reports::json(subject);
  throw Error("a " + noun + " has no format '" + format + "'",
              formats::suggest(format, {"terminal", "markdown", "html", "json"}));
}

void redact(Plan& plan) {
  const Value commands = detail::encode(plan.commands);
  const system::Secrets secrets = system::Secrets().with(commands);
  plan.commands = detail::decode<std::vector<Command>>(secrets.redacted_tree(commands));
  for (Plan::File& file : plan.files) file.text = secrets.redacted(file.text);
}

SuitePlan redacted(SuitePlan plan) {
  redact(plan.setup);
  for (PlannedCase& planned : plan.cases) {
    redact(planned.plan);
    if (!planned.slurm) continue;
    for (std::string& word : planned.slurm->options) word = formats::without_credentials(word);
  }
  return plan;
}

}  // namespace

std::string report(const SuitePlan& plan, const std::string& format) {
  return report_on(redacted(plan), "plan", format);
}

std::string report(const History& history, const std::string& format) {
  return report_on(history, "history", format);
}

std::string report(const Tuning& tuning, const std::string& format) {
  return report_on(tuning, "tuning", format);
}

std::string report(const Bisection& bisection, const std::string& format) {
  return report_on(bisection, "bisection", format);
}

}  // namespace runbench
