// The columns of benchmarks.csv, and a case's value in each.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "metrics.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::fms {

using Names = std::vector<std::string>;

/// The columns that identify a row, unless `--indices` says otherwise.
inline const Names kKeyColumns{"framework_config", "peft_method", "model_name_or_path", "num_gpus",
                               "per_device_train_batch_size"};

/// The columns that a comparison judges, unless `--plot_columns` says otherwise.
inline const Names kGatedColumns{kTorchMemory, kTorchPeakMemory, "train_loss", kTokenRate};

inline const Names kMetricColumns{
    "epoch",      kSampledMemory,  kTorchPeakMemory,           kTorchMemory,
    "train_loss", "train_runtime", "train_samples_per_second", "train_steps_per_second",
    kTokenRate};

bool includes(const Names& names, std::string_view name);

/// Returns whether the setting is a path that differs between runs of the same case.
bool is_incidental(std::string_view setting);

/// Returns the run's figure of that name, or else the same quantity under runbench's own name.
/// Telemetry and baselines have only the latter.
std::optional<double> column_value(const RunResult& run, std::string_view column);

/// Converts text to the type that it spells, so `TRUE` equals `True` and `2.00E-05` equals `2e-5`.
Value typed_cell(const Value& cell);

}  // namespace runbench::fms
