// The metrics that a reading yields, and the metric names that all plugins share.
#pragma once

#include <string>
#include <vector>

#include "loader/catalog.hpp"
#include "runbench/plugin/plan.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::measure {

constexpr const char* kThroughput = "throughput";
constexpr const char* kLoss = "loss";
constexpr const char* kStepTime = "step_time";
constexpr const char* kEpochTime = "epoch_time";
constexpr const char* kPeakMemory = "peak_memory";
constexpr const char* kDataWait = "data_wait";
constexpr const char* kPauseTime = "pause_time";

/// Two losses around 0 may always differ by this much. See `Figure::slack`.
constexpr double kLeastLossSlack = 1e-3;

/// In a list of the curves to keep, this name stands for every metric.
constexpr const char* kEveryMetric = "*";

// The supervisor measures these for every run.
constexpr const char* kWallTime = "wall_time";
constexpr const char* kCpuTime = "cpu_time";
constexpr const char* kPeakHostMemory = "peak_host_memory";

// These come from telemetry.
constexpr const char* kSampledMemory = "sampled_memory";
constexpr const char* kSampledMemoryGrowth = "sampled_memory_growth";
constexpr const char* kEnergy = "energy";
constexpr const char* kWorkPerJoule = "work_per_joule";

/// Returns the metrics that the supervisor and telemetry give, and that have a better direction.
std::vector<std::string> core_metric_names();

/// Returns the metric with the better direction that its name implies unless it states one.
Metric with_shared_meaning(Metric metric);

void default_to_own_parser(Reading& reading, const loader::LoadedPlugin& plugin);

/// Returns the metrics that the reading's parsers describe, with the reading's own overrides.
std::vector<Metric> metrics_of(const Reading& reading, loader::Catalog& catalog);

/// Gives each figure that records no summary the one that its metric describes.
void record_summaries(const std::vector<Metric>& metrics, Figures& figures);

/// Appends the names of the metrics that are not details, once each.
void add_columns(const std::vector<Metric>& metrics, std::vector<std::string>& columns);

}  // namespace runbench::measure
