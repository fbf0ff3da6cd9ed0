// The columns of benchmarks.csv, and a case's value in each.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "metrics.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::fms {

using Names = std::vector<std::string>;

inline constexpr const char* kPluginName = "fms";
inline constexpr const char* kBenchmarksFormat = "fms-benchmarks";

/// What identifies a row, unless `--indices` says otherwise.
inline const Names kKeyColumns{"framework_config", "peft_method", "model_name_or_path", "num_gpus",
                               "per_device_train_batch_size"};

/// What a comparison judges, unless `--plot_columns` says otherwise.
inline const Names kGatedColumns{kTorchMemory, kTorchPeakMemory, "train_loss", kTokenRate};

inline const Names kMetricColumns{
    "epoch",      kSampledMemory,  kTorchPeakMemory,           kTorchMemory,
    "train_loss", "train_runtime", "train_samples_per_second", "train_steps_per_second",
    kTokenRate};

bool includes(const Names& names, std::string_view name);

/// Whether the setting is a path that differs from run to run and says nothing of the case.
bool is_incidental(std::string_view setting);

/// The run's figure of that name, or else the same quantity under runbench's name for it, which is
/// all that telemetry gives and a baseline keeps.
std::optional<double> column_value(const RunResult& run, std::string_view column);

/// Text with the type that it spells, so that `TRUE` equals `True` and `2.00E-05` equals `2e-5`.
Value by_value(const Value& cell);

/// A line of CSV from scalars and nulls.
std::string csv_row(const Value::List& cells);

}  // namespace runbench::fms
