// Chooses the runs whose curves a report shows, and gives each a panel.
#include <fmt/format.h>

#include <algorithm>

#include "measure/aggregate.hpp"
#include "measure/metrics.hpp"
#include "report/content/details.hpp"
#include "report/content/ranking.hpp"
#include "report/content/wording.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {
namespace {

enum class Urgency { got_worse, diverged, routine };

Urgency urgency_of(const ChartedRun& charted) {
  if (charted.compared != nullptr && charted.compared->verdict == Verdict::worse)
    return Urgency::got_worse;
  const RunResult* worst = worst_run(*charted.result);
  return worst != nullptr && worst->failure && worst->failure->kind == FailureKind::diverged
             ? Urgency::diverged
             : Urgency::routine;
}

const RunResult* first_usable_run(const CaseResult* result) {
  if (result == nullptr) return nullptr;
  const auto found = std::ranges::find_if(result->runs, measure::is_usable);
  return found == result->runs.end() ? nullptr : &*found;
}

/// Prefers the run that diverged from the base, and then a run that failed after some steps.
const RunResult* representative_run(const ChartedRun& charted) {
  const std::vector<RunResult>& runs = charted.result->runs;
  for (const RunResult& run : runs) {
    for (const auto& [metric, curve] : run.curves) {
      const MetricChange* change = charted.change(metric);
      if (change != nullptr && change->first_difference &&
          std::ranges::count(curve.values, change->first_difference->candidate) > 0)
        return &run;
    }
  }
  for (const RunResult& run : runs) {
    if (run.status == Status::failed && run.steps > 1) return &run;
  }
  const RunResult* usable = first_usable_run(charted.result);
  return usable != nullptr ? usable : &runs.front();
}

/// Returns the metrics that diverged, the usual ones, and the columns that kept a curve of steps.
Names metrics_to_chart(const ChartedRun& charted, const Results& results, const Ranking& ranking) {
  const RunResult& run = *charted.run;
  Names names;
  if (run.steps == 1) return names;
  for (const auto& [name, figure] : run.metrics) {
    if (const MetricChange* change = charted.change(name); change && change->first_difference)
      names.push_back(name);
  }
  for (const char* name : {measure::kLoss, measure::kStepTime, measure::kThroughput})
    add_once(names, name);
  if (!ranking.metric.empty()) add_once(names, ranking.metric);
  for (const std::string& name : results.columns) {
    if (run.curves.contains(name) && !run.curves.at(name).steps.empty()) add_once(names, name);
  }
  return names;
}

/// Returns a chart for each metric, with a line for each case.
Charts overlays(const std::vector<RunCharts>& runs, const Parameters& parameters) {
  std::map<std::string, Chart> by_metric;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    for (const auto& [metric, index] : runs[i].curve_charts) {
      const Chart& own = runs[i].charts[index];
      const Chart empty{metric + ", all cases", "", {"step", Axis::Kind::whole}, own.y};
      by_metric.try_emplace(metric, empty)
          .first->second.traces.push_back({parameters.label(*runs[i].source.result), colour_at(i),
                                           Trace::Style::line, own.traces.back().points});
    }
  }
  Charts charts;
  for (auto& [metric, chart] : by_metric) {
    if (chart.traces.size() > 1) charts.items.push_back(std::move(chart));
  }
  return charts;
}

/// Returns the case's verdict or status, and which of its runs the charts show.
std::vector<Badge> badges_of(const ChartedRun& charted) {
  const CaseResult& result = *charted.result;
  std::vector<Badge> badges;
  if (const CaseComparison* compared = charted.compared) {
    badges.push_back({words_for(compared->verdict), tone_of(compared->verdict)});
  } else if (result.status != Status::ok) {
    badges.push_back({detail::name_of(result.status), tone_of(result.status)});
  }
  if (result.runs.size() > 1)
    badges.push_back(
        {fmt::format("run {} of {}", charted.run - result.runs.data() + 1, result.runs.size())});
  if (charted.run->steps > 1)
    badges.push_back({with_unit(static_cast<double>(charted.run->steps), "steps")});
  return badges;
}

}  // namespace

const MetricChange* ChartedRun::change(const std::string& metric) const {
  if (compared == nullptr || !compared->metrics.contains(metric)) return nullptr;
  return &compared->metrics.at(metric);
}

bool ChartedRun::needs_every_step() const {
  return compared != nullptr && std::ranges::any_of(compared->metrics, [](const auto& entry) {
           return entry.second.first_difference.has_value();
         });
}

std::vector<ChartedRun> runs_to_chart(const Results& results, const Comparison* comparison,
                                      const Results* base) {
  const Ranking ranking = rank_cases(results, Parameters(results.cases));
  const CaseIndex<CaseComparison> compared_cases(comparison);
  const CaseIndex<CaseResult> base_cases(base);
  std::vector<ChartedRun> all;
  for (const Ranking::Row& row : ranking.rows) {
    const bool has_started = std::ranges::any_of(row.result->runs, [](const RunResult& run) {
      return run.status != Status::pending && run.status != Status::skipped;
    });
    if (!has_started) continue;
    ChartedRun charted{row.result, compared_cases.find(row.result->id)};
    charted.run = representative_run(charted);
    charted.metrics = metrics_to_chart(charted, results, ranking);
    if (charted.compared != nullptr)
      charted.base_run = first_usable_run(base_cases.find(charted.compared->base_id));
    all.push_back(std::move(charted));
  }
  std::ranges::stable_sort(all, {}, urgency_of);
  return all;
}

Section curves_section(const Details& details, const Parameters& parameters) {
  const std::vector<RunCharts>& runs = details.runs;
  Section section{"Curves"};
  if (details.runs_left_out == 0 && runs.size() <= kSeriesColours)
    section.blocks.emplace_back(overlays(runs, parameters));
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const ChartedRun& charted = runs[i].source;
    const std::size_t open_panels = urgency_of(charted) == Urgency::routine ? 1 : 2;
    section.blocks.emplace_back(Section{.title = parameters.label(*charted.result),
                                        .blocks = {Charts{runs[i].charts}},
                                        .is_folded = i >= open_panels,
                                        .badges = badges_of(charted),
                                        .anchor = panel_anchor(i)});
  }
  if (!runs.empty() && details.runs_left_out > 0)
    section.blocks.push_back(
        left_out_note(details.runs_left_out, "case", "--format series has every curve."));
  if (!details.problem.empty())
    section.blocks.push_back(html_note("Some curves are missing: " + details.problem));
  return section;
}

}  // namespace runbench::reports
