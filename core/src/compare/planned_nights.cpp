#include "compare/planned_nights.hpp"

#include <algorithm>

#include "compare/planned_rates.hpp"
#include "measure/metrics.hpp"
#include "measure/planned_rates.hpp"

namespace runbench::comparison {
namespace {

double* value_on(std::size_t night, Trend& trend) {
  const auto found = std::ranges::lower_bound(trend.entries, night);
  if (found == trend.entries.end() || *found != night) return nullptr;
  return &trend.values[found - trend.entries.begin()];
}

CaseResult case_on(std::size_t night, RunResult run, const std::vector<Trend*>& trends) {
  for (Trend* trend : trends) {
    if (const double* value = value_on(night, *trend)) run.metrics[trend->metric].value = *value;
  }
  CaseResult result;
  result.metrics = run.metrics;
  result.runs.push_back(std::move(run));
  return result;
}

}  // namespace

void add_withheld_nights(const history::Reader& reader, const std::string& case_id, std::size_t end,
                         std::vector<Trend>& trends, Figures& newest) {
  const auto withheld = reader.trend(case_id, measure::kPlannedThroughput, end);
  if (!withheld) return;
  std::erase_if(trends, [](const Trend& one) { return one.metric == measure::kPlannedThroughput; });
  newest.erase(measure::kPlannedThroughput);
  auto own = std::ranges::find(trends, measure::kThroughput, &Trend::metric);
  if (own == trends.end())
    own = trends.insert(own, {measure::kThroughput, withheld->trend.unit, Better::higher});
  if (own->unit != withheld->trend.unit) return;
  for (std::size_t i = 0; i < withheld->trend.entries.size(); ++i) {
    const std::size_t night = withheld->trend.entries[i];
    const auto place = std::ranges::lower_bound(own->entries, night);
    if (place != own->entries.end() && *place == night) continue;
    own->values.insert(own->values.begin() + (place - own->entries.begin()),
                       withheld->trend.values[i]);
    const bool is_newest = place == own->entries.end();
    own->entries.insert(place, night);
    if (!is_newest) continue;
    newest.erase(measure::kThroughput);
    newest[measure::kPlannedThroughput] = withheld->newest_figure();
  }
}

void match_planned_nights(const history::Reader& reader, const std::string& case_id,
                          std::vector<Trend>& trends, std::size_t end) {
  auto runtimes = reader.trend(case_id, measure::kTrainerRuntime, end);
  auto stored_epochs = runtimes ? reader.trend(case_id, measure::kEpoch, end) : std::nullopt;
  if (!stored_epochs) return;
  Trend& epochs = stored_epochs->trend;
  std::vector<Trend*> all{&runtimes->trend, &epochs};
  for (Trend& trend : trends) all.push_back(&trend);

  const std::size_t last = epochs.entries.back();
  const CaseResult newest = case_on(last, reader.blank_run(case_id, last), all);
  for (const std::size_t night : epochs.entries) {
    if (*value_on(night, epochs) == epochs.values.back()) continue;
    CaseResult earlier = case_on(night, reader.blank_run(case_id, night), all);
    CaseResult later = newest;
    match_planned_rates(earlier, later);
    for (Trend& trend : trends) {
      const std::optional<double> before = value_of(earlier.metrics, trend.metric);
      const std::optional<double> after = value_of(later.metrics, trend.metric);
      if (before && after > 0)
        *value_on(night, trend) = *before * (*value_of(newest.metrics, trend.metric) / *after);
    }
  }
}

}  // namespace runbench::comparison
