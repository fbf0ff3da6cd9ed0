#include "measure/metrics.hpp"

#include <algorithm>

#include "measure/speed.hpp"
#include "measure/summary.hpp"

namespace runbench::measure {

std::vector<std::string> core_metric_names() {
  return {kWallTime,   kCpuTime,       kPeakHostMemory,
          kPeakMemory, kSampledMemory, kSampledMemoryGrowth,
          kEnergy,     kWorkPerJoule};
}

Metric with_shared_meaning(Metric metric) {
  if (metric.better) return metric;
  if (metric.name == kThroughput) metric.better = Better::higher;
  for (const char* name : {kLoss, kStepTime, kPeakMemory, kWallTime, kCpuTime, kPeakHostMemory}) {
    if (metric.name == name) metric.better = Better::lower;
  }
  if (metric.better || metric.detail) return metric;
  // A column with no direction has no gate, so a user's own name for a speed would go unjudged.
  if (is_rate(metric.name, metric.unit)) {
    metric.better = Better::higher;
  } else if (is_duration(metric) || default_summary(metric.name) != Summary::median) {
    metric.better = Better::lower;
  }
  return metric;
}

void default_to_own_parser(Reading& reading, const loader::LoadedPlugin& plugin) {
  if (reading.parsers.empty() && plugin.info().parser) reading.parsers.push_back({plugin.name()});
}

std::vector<Metric> metrics_of(const Reading& reading, loader::Catalog& catalog) {
  std::vector<Metric> metrics;
  for (const ParserChoice& choice : reading.parsers) {
    for (Metric metric : catalog.load(choice.plugin).description().metrics) {
      if (is_average(metric) && reading.warmup != 0) metric.warmup = reading.warmup;
      if (std::ranges::count(metrics, metric.name, &Metric::name) == 0)
        metrics.push_back(std::move(metric));
    }
  }
  for (const Metric& metric : reading.metrics) {
    const auto described = std::ranges::find(metrics, metric.name, &Metric::name);
    (described == metrics.end() ? metrics.emplace_back() : *described) = metric;
  }
  for (Metric& metric : metrics) metric = with_shared_meaning(std::move(metric));
  return metrics;
}

void record_summaries(const std::vector<Metric>& metrics, Figures& figures) {
  for (const Metric& metric : metrics) {
    if (!value_of(figures, metric.name)) continue;
    Figure& figure = figures.at(metric.name);
    if (!figure.summary && figure.scope.empty()) figure.summary = summary_rule(metric);
  }
}

void add_columns(const std::vector<Metric>& metrics, std::vector<std::string>& columns) {
  for (const Metric& metric : metrics) {
    if (!metric.detail && std::ranges::count(columns, metric.name) == 0)
      columns.push_back(metric.name);
  }
}

}  // namespace runbench::measure
