// What a report can learn from the raw files behind a set of results.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "devices/vendor.hpp"
#include "loader/catalog.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::reports {

using Curves = std::map<std::string, Curve>;

/// Which points of a long series are read from a log. A chart needs few, which saves memory.
enum class Points { all, for_a_chart };

/// Files may have been moved or deleted since. A report then goes without them, so nothing here
/// throws for that.
class RawRecord {
 public:
  /// Both must outlive it.
  RawRecord(const Results& results, loader::Catalog& catalog)
      : results_(results), catalog_(catalog) {}

  /// Those of the metrics that have a series: the run's own, or else from its logs.
  Curves curves(const RunResult& run, const std::vector<std::string>& metrics, Points points);

  std::vector<devices::DeviceSample> device_samples(const RunResult& run) const;

  /// Why some logs could not be read; empty if all could.
  const std::string& problem() const { return problem_; }

 private:
  bool has_files(const RunResult& run) const;
  Curves read_curves(const RunResult& run, const std::vector<std::string>& metrics, Points points);

  const Results& results_;
  loader::Catalog& catalog_;
  std::string problem_;
};

}  // namespace runbench::reports
