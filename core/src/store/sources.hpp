// Reads results from files and directories other than runbench's own result directories.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "loader/catalog.hpp"
#include "runbench/plugin/results.hpp"
#include "runbench/read.hpp"
#include "suite/config.hpp"
#include "system/parallel.hpp"

namespace runbench::store {

struct ReadRequest {
  const suite::Config& config;  ///< Only the plugin and its options count.
  loader::Catalog& catalog;
  std::vector<std::string> curves;     ///< The metrics whose series are kept.
  std::string* explanation = nullptr;  ///< If it is set, it is told which lines gave which figures.
};

/// Detects the format of the path and reads it. The lock is released once the catalog is no longer
/// needed.
Results read_source(const std::filesystem::path& path, const ReadRequest& request,
                    system::StartLock& lock);

/// Does what `runbench::read_results` does, for a suite that has already been read.
Results read_any(const std::filesystem::path& path, const suite::Config& config,
                 loader::Catalog& catalog, KeptSeries kept = KeptSeries::needed);

/// Returns how the plugin reads a log under the request's options. Throws if it cannot read logs.
Reading reading_for(const loader::LoadedPlugin& plugin, const ReadRequest& request);

/// Gives the results the columns and the gates that suit the metrics, unless they have their own.
void add_columns_and_gates(const loader::LoadedPlugin& plugin, const std::vector<Metric>& metrics,
                           Results& results);

}  // namespace runbench::store
