// The API's reports on everything but results and comparisons, which api/reporters.cpp serves.
#include "runbench/report.hpp"

#include "formats/credentials.hpp"
#include "formats/text.hpp"
#include "report/content/documents.hpp"
#include "report/content/why.hpp"
#include "report/formats.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "store/stored_document.hpp"
#include "system/secrets.hpp"

namespace runbench {

// JSON keys are added, and never renamed or removed.

RUNBENCH_FIELDS(HistoryEntry, time, commit, directory);

void fields(auto& io, ChangePoint& self) {
  RUNBENCH_MEMBERS(before, after, from, to, base);
  io("new", self.candidate);
  RUNBENCH_MEMBERS(change, verdict, differences);
}

RUNBENCH_FIELDS(Trend, metric, unit, better, entries, values, levels, noise, drift, change_points);
RUNBENCH_FIELDS(CaseHistory, id, params, failures, trends);
RUNBENCH_FIELDS(History, plugin, entries, cases, warnings, next);

constexpr auto names(detail::Spelling /*tag*/, TunedCase::Limit /*limit*/) {
  return std::array{"memory", "range", "failure", "unfinished"};
}

RUNBENCH_FIELDS(TunedCase::Probe, value, status, metrics, failure);
RUNBENCH_FIELDS(TunedCase, id, params, limit, largest, fastest, probes);
RUNBENCH_FIELDS(Tuning, plugin, parameter, metric, directory, setup_failure, cases, next);
RUNBENCH_FIELDS(Bisection::Commit, id, subject);
RUNBENCH_FIELDS(Bisection::Probe, commit, change);

void fields(auto& io, Bisection& self) {
  io("verdict", self.ends.verdict);
  io("suspects", self.suspects);
  io("case", self.case_id);
  RUNBENCH_MEMBERS(metric, probes, ends, warnings, next);
}

namespace {

std::string to_json(const auto& subject) { return store::versioned_json(detail::encode(subject)); }
std::string to_json(const SuitePlan& plan) { return reports::json(plan); }
std::string to_json(const WhyResult& result) { return reports::json(result); }

template <class Subject>
std::string report_on(const Subject& subject, const std::string& noun, const std::string& format) {
  if (format == "terminal") return reports::render_terminal(reports::document_of(subject));
  if (format == "markdown") return reports::render_markdown(reports::document_of(subject));
  if (format == "html") return reports::render_html(reports::document_of(subject));
  if (format == "json") return to_json(subject);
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

std::string report(const WhyResult& result, const std::string& format) {
  return report_on(result, "step analysis", format);
}

std::string report(const Bisection& bisection, const std::string& format) {
  return report_on(bisection, "bisection", format);
}

}  // namespace runbench
