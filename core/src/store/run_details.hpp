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

/// Which points of a long curve are read. A chart needs few of them, which saves memory.
enum class Points { all, for_a_chart };

/// Returns the curves of those metrics that have one, from the run or else from its logs. Throws if
/// the logs cannot be read, or if they now belong to another run.
std::map<std::string, Curve> read_curves(const Results& results, const RunResult& run,
                                         const std::vector<std::string>& metrics, Points points,
                                         loader::Catalog& catalog);

/// Adds the curves of these metrics to the runs that lack them, if the results come from a result
/// directory that still exists.
void add_curves(Results& results, const std::vector<std::string>& metrics,
                loader::Catalog& catalog);

/// Returns the results with every curve of every run. Throws if a log cannot be read.
Results with_all_curves(Results results, loader::Catalog& catalog);

/// Returns nothing if the run has no readable telemetry.
std::vector<devices::DeviceSample> read_device_samples(const Results& results,
                                                       const RunResult& run);

/// Returns the copy of the base that a result directory keeps, or null if that cannot be read.
std::shared_ptr<const Results> stored_base(const Results& results);

}  // namespace runbench::store
