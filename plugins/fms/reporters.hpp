// The files that upstream's scripts write.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "metrics.hpp"
#include "names.hpp"
#include "runbench/plugin/reporter.hpp"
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

/// Writes and reads benchmarks.csv.
class BenchmarksReporter final : public Reporter {
 public:
  std::string format() const override { return kBenchmarksFormat; }
  std::string report(const Results& results) override;

  /// Returns a case for each row. Each metric keeps its column's name, and a row with blank metrics
  /// is a failed case. It is defined in reference.cpp.
  std::optional<Results> read(const std::string& path, const Value& options) override;

  /// Applies `--threshold_ratio`. If a side was read from upstream's files, or `--indices` or
  /// `--plot_columns` was given, it also converts both sides to the columns of benchmarks.csv. It
  /// is defined in alignment.cpp.
  void align(Results& base, Results& candidate, const Value& options) override;
};

/// Writes outliers.csv, which has a row for each metric that moved beyond its margin in either
/// direction, or that only one side of a paired case has.
class OutliersReporter final : public Reporter {
 public:
  std::string format() const override { return kOutliersFormat; }
  std::string report(const Results& results) override;
  std::optional<std::string> report_comparison(const Comparison& comparison) override;
};

/// Writes requirements.txt, which has `name==version` for each package of the job's Python.
class RequirementsReporter final : public Reporter {
 public:
  std::string format() const override { return kRequirementsFormat; }
  std::string report(const Results& results) override;
};

}  // namespace runbench::fms
