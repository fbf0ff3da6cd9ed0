// A nightly job that judges, confirms and records through the library's own code.
#pragma once

#include <filesystem>

#include "compare/confirmation.hpp"
#include "machine.hpp"
#include "runbench/registry.hpp"

namespace runbench::simulation {

/// A history in a temporary file. A copy has its own file, so a trial leaves the original as it is.
class NightlyJob {
 public:
  NightlyJob();
  NightlyJob(const NightlyJob& other);
  NightlyJob& operator=(const NightlyJob&) = delete;
  ~NightlyJob();

  /// Judges the next night. With a callback, it confirms the suspects by pairs.
  Comparison judge(Results results, const comparison::RerunCallback& rerun = {}) const;
  void record(Results results);
  /// Records a judged night with its findings.
  void record(const Comparison& comparison);
  void accept() const;

 private:
  std::filesystem::path file_;
  int nights_ = 0;
};

struct NightlyRates {
  double false_alarms = 0;        ///< The share of nights with no change whose exit code was not 0.
  double extra_runs = 0;          ///< For each case, on those nights.
  double caught = 0;              ///< Had one case been 5% slower that night.
  double shifts_caught = 0;       ///< Had all been, and no case was a finding of its own.
  double early_false_alarms = 0;  ///< From the 2nd night of a history to its 20th.
};

/// Each night has one run of each case. Each history has 45 nights, and the rates are those of the
/// last 25. A red night is accepted. The reruns may take as long as the sweep, or four pairs.
NightlyRates simulate_nightly(const Scenario& scenario, int nights);

}  // namespace runbench::simulation
