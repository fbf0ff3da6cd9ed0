#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/value.hpp"

namespace runbench::suite {

constexpr int kMaxRepeat = 100'000;
constexpr std::size_t kMaxRuns = 1'000'000;  ///< Of all cases together.

/// How a sweep is carried out, whatever its cases. Times are in seconds.
struct Policy {
  int repeat = 1;
  int retries = 0;
  bool fail_fast = false;
  bool telemetry = true;
  bool pack = false;
  std::optional<double> timeout;
  std::optional<double> stall;
  std::optional<double> startup;  ///< Allowed before the first step.
  double grace = 5;               ///< Between SIGTERM and SIGKILL.
  bool slurm = false;
  int queue_limit = 50;  ///< The most jobs that Slurm has at once.
  bool detach = false;
  bool follow = false;  ///< The observer gets the trainers' output.
};

Policy policy_of(const Value& document);

/// Throws if that many cases, as often as the suite repeats them, are too many runs.
void check_run_count(std::size_t cases, const Value& document);

/// The suite keys that `resume` may change, since no stored plan depends on them.
const std::vector<std::string>& resumable_keys();

/// Takes out the keys that hold for one call alone, and so are never stored.
void forget_session(Value& document);

/// Throws for a top-level key that a suite does not have.
void check_suite_keys(const Value& document, const std::vector<std::string>& option_names);

}  // namespace runbench::suite
