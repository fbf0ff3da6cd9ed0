#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compare/next_step.hpp"
#include "formats/text.hpp"
#include "formats/text_table.hpp"
#include "formats/units.hpp"
#include "measure/metrics.hpp"
#include "report/terminal_text.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/tune.hpp"
#include "store/stored_document.hpp"

namespace runbench {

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

namespace reports {
namespace {

/// With the metric's name and unit on top; all empty if no probe has it.
std::vector<std::string> probe_column(const TunedCase& tuned, const std::string& metric) {
  std::vector<std::string> cells(1);
  for (const TunedCase::Probe& probe : tuned.probes) {
    const std::optional<double> value = value_of(probe.metrics, metric);
    cells.push_back(value ? formats::format_figure(*value) : "");
    if (!value) continue;
    const std::string& unit = probe.metrics.at(metric).unit;
    cells.front() = unit.empty() ? metric : fmt::format("{} ({})", metric, unit);
  }
  return cells;
}

std::string probe_table(const Tuning& tuning, const TunedCase& tuned) {
  std::vector<std::string> values{tuning.parameter};
  std::vector<std::string> statuses{"status"};
  std::vector<std::string> marks(1);
  for (const TunedCase::Probe& probe : tuned.probes) {
    values.push_back(std::to_string(probe.value));
    statuses.push_back(probe.failure ? detail::name_of(probe.failure->kind)
                                     : detail::name_of(probe.status));
    std::vector<std::string> own;
    if (probe.value == tuned.largest) own.emplace_back("largest");
    if (probe.value == tuned.fastest) own.emplace_back("fastest");
    marks.push_back(formats::join(own, ", "));
  }
  formats::TextTable table;
  table.add_column(formats::TextTable::Align::right, std::move(values));
  table.add_column(formats::TextTable::Align::left, std::move(statuses));
  for (const std::string& metric :
       std::array<std::string, 3>{tuning.metric, measure::kPeakMemory, measure::kPeakHostMemory})
    table.add_column(formats::TextTable::Align::right, probe_column(tuned, metric));
  table.add_column(formats::TextTable::Align::left, std::move(marks));
  return table.text("  ");
}

std::string tuned_verdict(const Tuning& tuning, const TunedCase& tuned) {
  const auto above = std::ranges::find_if(
      tuned.probes, [&](const TunedCase::Probe& probe) { return probe.value > tuned.largest; });
  std::string text = tuned.largest ? fmt::format("The largest {} that passed is {}",
                                                 tuning.parameter, *tuned.largest)
                                   : fmt::format("No {} passed", tuning.parameter);
  if (tuned.limit == TunedCase::Limit::range) text += ", the top of the range";
  if (above != tuned.probes.end()) {
    const bool is_memory = above->failure && above->failure->kind == FailureKind::oom;
    text += fmt::format("; {} {}", above->value,
                        is_memory ? "ran out of memory" : "failed, but not for lack of memory");
  }
  text += tuned.limit == TunedCase::Limit::unfinished ? ". The search did not finish." : ".";
  if (tuned.fastest) text += fmt::format(" The fastest seen is {}.", *tuned.fastest);
  const bool needs_details =
      above != tuned.probes.end() && (!tuned.largest || tuned.limit != TunedCase::Limit::memory);
  const std::optional<Failure> failure = needs_details ? above->failure : std::nullopt;
  return paragraph(text, 0) + (failure ? failure_details(*failure, tuning.directory) : "");
}

std::string terminal_tuning(const Tuning& tuning) {
  std::string out;
  if (tuning.setup_failure)
    out += "The set-up failed\n" + failure_details(*tuning.setup_failure, tuning.directory) + '\n';
  for (const TunedCase& tuned : tuning.cases) {
    if (!tuned.params.map().empty()) out += paragraph(tuned.id, 0);
    if (!tuned.probes.empty()) out += probe_table(tuning, tuned);
    out += tuned_verdict(tuning, tuned) + '\n';
  }
  return out + paragraph("Results: " + comparison::display_path(tuning.directory), 0) +
         next_step(tuning.next);
}

}  // namespace
}  // namespace reports

std::string report(const Tuning& tuning, const std::string& format) {
  if (format == "terminal") return reports::terminal_tuning(tuning);
  if (format == "json") return store::versioned_json(detail::encode(tuning));
  throw Error("a tuning has no format '" + format + "'",
              formats::suggest(format, {"terminal", "json"}));
}

}  // namespace runbench
