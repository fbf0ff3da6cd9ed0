// The document on a search for the largest value of a parameter.
#include <fmt/format.h>

#include <algorithm>

#include "formats/units.hpp"
#include "measure/metrics.hpp"
#include "report/content/documents.hpp"
#include "report/content/failures.hpp"
#include "report/content/wording.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {
namespace {

Table probe_table(const Tuning& tuning, const TunedCase& tuned) {
  const Names metrics{tuning.metric, measure::kPeakMemory, measure::kPeakHostMemory};
  Table table{{{tuning.parameter, Column::Kind::number}, {"status"}}};
  for (const std::string& metric : metrics) table.columns.push_back({metric, Column::Kind::number});
  table.columns.push_back({"", Column::Kind::status});
  for (const TunedCase::Probe& probe : tuned.probes) {
    std::vector<Cell> cells{
        {std::to_string(probe.value), probe.value},
        {probe.failure ? detail::name_of(probe.failure->kind) : detail::name_of(probe.status)}};
    for (const std::string& metric : metrics) {
      const std::optional<double> value = value_of(probe.metrics, metric);
      if (value) table.columns[cells.size()].subtitle = probe.metrics.at(metric).unit;
      cells.push_back({value ? formats::format_figure(*value) : "", value});
    }
    cells.push_back({.text = join_nonempty({probe.value == tuned.largest ? "largest" : "",
                                            probe.value == tuned.fastest ? "fastest" : ""},
                                           ", "),
                     .tone = Tone::good});
    table.rows.push_back({std::move(cells)});
  }
  return table;
}

/// States the largest value, and explains the failure above it unless that is the expected one.
Blocks conclusion(const Tuning& tuning, const TunedCase& tuned) {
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
  if (tuned.fastest) text += fmt::format(" The fastest value tried is {}.", *tuned.fastest);
  Blocks blocks{Paragraph{text}};
  const bool is_expected = tuned.largest && tuned.limit == TunedCase::Limit::memory;
  if (above != tuned.probes.end() && above->failure && !is_expected)
    append(blocks, FailureReport("", *above->failure, tuning.directory).details());
  return blocks;
}

}  // namespace

Document document_of(const Tuning& tuning) {
  Section cases{.title = "Cases", .is_self_evident = true};
  if (const auto failure = setup_failure_of(tuning.setup_failure, tuning.directory))
    cases.blocks.emplace_back(failure->section());
  for (const TunedCase& tuned : tuning.cases) {
    Section section{tuned.params.map().empty() ? "" : tuned.id, {probe_table(tuning, tuned)}};
    append(section.blocks, conclusion(tuning, tuned));
    cases.blocks.emplace_back(std::move(section));
  }
  return {.subject = tuning.plugin,
          .headline = tuning.ok() ? "Finished" : "Incomplete",
          .summary = "the search for the largest " + tuning.parameter,
          .tone = tuning.ok() ? Tone::good : Tone::bad,
          .sections = {std::move(cases), directory_section(tuning.directory),
                       next_section(tuning.next)}};
}

}  // namespace runbench::reports
