// Reads what a run's files hold beyond its result: whole curves and telemetry.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "devices/vendor.hpp"
#include "loader/catalog.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::store {

using Curves = std::map<std::string, Curve>;

/// Which points of a long curve are read. A chart needs few of them, which saves memory.
enum class Points { all, for_a_chart };

/// The files may have been moved or deleted since the sweep. No method throws for that reason.
class RunDetails {
 public:
  /// The results and the catalog must outlive this object.
  RunDetails(const Results& results, loader::Catalog& catalog)
      : results_(results), catalog_(catalog) {}

  /// Returns the curves of those metrics that have one. Curves that the run lacks come from its
  /// logs.
  Curves curves(const RunResult& run, const std::vector<std::string>& metrics, Points points);

  std::vector<devices::DeviceSample> device_samples(const RunResult& run) const;

  /// Says why some logs could not be read. It is empty if all could.
  const std::string& problem() const { return problem_; }

 private:
  bool has_files(const RunResult& run) const;
  Curves read_curves(const RunResult& run, const std::vector<std::string>& metrics, Points points);

  const Results& results_;
  loader::Catalog& catalog_;
  std::string problem_;
};

/// Returns the results with every curve of every run. Throws if a log cannot be read.
Results with_all_curves(Results results, loader::Catalog& catalog);

/// Returns the copy of the base that a result directory keeps, or null if that cannot be read.
std::shared_ptr<const Results> stored_base(const Results& results);

}  // namespace runbench::store
