#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compare/statistics/noise.hpp"
#include "history/archive.hpp"
#include "suite/config.hpp"

namespace runbench::comparison {

/// The noise of new results' cases in the recent entries of a history. Their own entry, if they
/// have been added, does not count.
class HistoryNoise {
 public:
  /// If the suite names no history, it knows nothing.
  HistoryNoise(const suite::Config& config, const Results& candidate);

  /// It refers to this object.
  KnownNoise source();

  /// Of the cases that the source was asked about in vain.
  void warn_of_strangers(std::vector<std::string>& warnings) const;

 private:
  std::optional<history::Archive> archive_;
  bool is_lone_log_;
  std::set<std::string> strangers_;
};

}  // namespace runbench::comparison
