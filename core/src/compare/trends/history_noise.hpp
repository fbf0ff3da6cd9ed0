#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compare/statistics/noise.hpp"
#include "history/reader.hpp"
#include "suite/config.hpp"

namespace runbench::comparison {

/// Estimates the noise of new results from the last 60 entries of a history. If the results have
/// already been added, their own entry is left out.
class HistoryNoise {
 public:
  /// If the suite names no history, no noise is known.
  HistoryNoise(const suite::Config& config, const Results& candidate);

  /// The returned function must not outlive this object.
  KnownNoise source();

  /// Warns about the cases for which the history had too few values.
  void warn_about_missing_history(std::vector<std::string>& warnings) const;

 private:
  std::optional<history::Reader> reader_;
  bool is_single_log_;
  std::set<std::string> cases_without_history_;
};

}  // namespace runbench::comparison
