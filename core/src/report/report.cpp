// The API's reports on everything but results and comparisons, which api/reporters.cpp serves.
#include "runbench/report.hpp"

#include "formats/credentials.hpp"
#include "formats/text.hpp"
#include "report/content/documents.hpp"
#include "report/formats.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "store/stored_document.hpp"
#include "system/secrets.hpp"

namespace runbench {

// JSON keys are added, and never renamed or removed.

void fields(auto& io, HistoryEntry& self) {
  io("time", self.time);
  io("commit", self.commit);
  io("directory", self.directory);
}

void fields(auto& io, ChangePoint& self) {
  io("before", self.before);
  io("after", self.after);
  io("from", self.from);
  io("to", self.to);
  io("base", self.base);
  io("new", self.candidate);
  io("change", self.change);
  io("verdict", self.verdict);
  io("differences", self.differences);
}

void fields(auto& io, Trend& self) {
  io("metric", self.metric);
  io("unit", self.unit);
  io("better", self.better);
  io("entries", self.entries);
  io("values", self.values);
  io("levels", self.levels);
  io("noise", self.noise);
  io("drift", self.drift);
  io("change_points", self.change_points);
}

void fields(auto& io, CaseHistory& self) {
  io("id", self.id);
  io("params", self.params);
  io("failures", self.failures);
  io("trends", self.trends);
}

void fields(auto& io, History& self) {
  io("plugin", self.plugin);
  io("entries", self.entries);
  io("cases", self.cases);
  io("warnings", self.warnings);
  io("next", self.next);
}

constexpr auto names(detail::Spelling /*tag*/, TunedCase::Limit /*limit*/) {
  return std::array{"memory", "range", "failure", "unfinished"};
}

void fields(auto& io, TunedCase::Probe& self) {
  io("value", self.value);
  io("status", self.status);
  io("metrics", self.metrics);
  io("failure", self.failure);
}

void fields(auto& io, TunedCase& self) {
  io("id", self.id);
  io("params", self.params);
  io("limit", self.limit);
  io("largest", self.largest);
  io("fastest", self.fastest);
  io("probes", self.probes);
}

void fields(auto& io, Tuning& self) {
  io("plugin", self.plugin);
  io("parameter", self.parameter);
  io("metric", self.metric);
  io("directory", self.directory);
  io("setup_failure", self.setup_failure);
  io("cases", self.cases);
  io("next", self.next);
}

void fields(auto& io, Bisection::Commit& self) {
  io("id", self.id);
  io("subject", self.subject);
}

void fields(auto& io, Bisection::Probe& self) {
  io("commit", self.commit);
  io("change", self.change);
}

void fields(auto& io, Bisection& self) {
  io("verdict", self.ends.verdict);
  io("suspects", self.suspects);
  io("case", self.case_id);
  io("metric", self.metric);
  io("probes", self.probes);
  io("ends", self.ends);
  io("warnings", self.warnings);
  io("next", self.next);
}

namespace {

std::string to_json(const auto& subject) { return store::versioned_json(detail::encode(subject)); }
std::string to_json(const SuitePlan& plan) { return reports::json(plan); }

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

std::string report(const Bisection& bisection, const std::string& format) {
  return report_on(bisection, "bisection", format);
}

}  // namespace runbench
