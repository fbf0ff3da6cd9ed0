// Finds the largest value of a parameter with which a job does not run out of memory.
#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "runbench/api.hpp"
#include "runbench/observer.hpp"
#include "runbench/plugin/results.hpp"
#include "runbench/registry.hpp"
#include "runbench/suite.hpp"

namespace runbench {

struct TuneOptions {
  std::string parameter;  ///< An option of the plugin, or a placeholder.
  std::int64_t low = 1;
  std::int64_t high = 1;
  std::int64_t step = 1;  ///< Only its multiples are tried.
};

/// One combination of the suite's other parameters.
struct TunedCase {
  /// One value that was tried.
  struct Probe {
    std::int64_t value = 0;
    Status status = Status::pending;
    Figures metrics;
    std::optional<Failure> failure;  ///< Its file is relative to the result directory.
  };

  /// What stopped the search above the largest value that passed.
  enum class Limit {
    memory,
    range,       ///< The top of the range passed.
    failure,     ///< Another kind of failure, so the limit of memory is not known.
    unfinished,  ///< The search was cut short.
  };

  std::string id;
  Value params;
  Limit limit = Limit::unfinished;
  std::optional<std::int64_t> largest;  ///< The largest value that passed.
  std::optional<std::int64_t> fastest;
  std::vector<Probe> probes;  ///< By ascending value.
};

struct Tuning {
  std::string plugin;
  std::string parameter;
  std::string metric;  ///< The rate that decides `fastest`. It is empty if the suite has no rate.
  std::string directory;  ///< A result directory, with a case for each probe.
  std::optional<Failure> setup_failure;
  std::vector<TunedCase> cases;
  NextStep next;

  /// Returns whether every case has a largest value that is limited by memory or by the range.
  bool ok() const {
    for (const TunedCase& tuned : cases) {
      using enum TunedCase::Limit;
      if (!tuned.largest || (tuned.limit != memory && tuned.limit != range)) return false;
    }
    return !cases.empty();
  }
};

/// Runs a binary search for each combination of the other parameters. It throws as `run` does.
RUNBENCH_API Tuning tune(const Suite& suite, const TuneOptions& options, Registry& registry,
                         Observer& observer, const std::stop_token& stop = {});

/// Formats a tuning. The format is a name that `tune --format` takes.
RUNBENCH_API std::string report(const Tuning& tuning, const std::string& format);

}  // namespace runbench
