// The files that upstream's scripts write.
#pragma once

#include "names.hpp"
#include "runbench/plugin/reporter.hpp"

namespace runbench::fms {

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
