#pragma once

#include <vector>

#include "launch/runner.hpp"

namespace runbench::launch {

/// Decides when each run of a session starts. Unless the policy packs them or Slurm places them,
/// they go one at a time, since neighbours disturb timings.
class Scheduler {
 public:
  using Slot = Runner::Slot;

  /// The session must outlive it.
  explicit Scheduler(const Session& session) : session_(session), runner_(session) {}

  /// Those of the runs that never started, were interrupted or skipped, are still with Slurm, or
  /// are to be tried again.
  std::vector<Slot> remaining(const std::vector<Slot>& slots);

  /// See `Runner::settled`.
  std::optional<RunResult> settled(Slot slot) { return runner_.settled(slot); }
  const Prerequisites& prerequisites() const { return runner_.prerequisites(); }

  /// Does the set-up unless it has passed before, and records the code and the provenance. False if
  /// it fails. If it changes the code, earlier runs count as not done, unless `keeps_runs` is set.
  bool set_up(bool keeps_runs = false);

  /// Waits until no other sweep has the devices of those runs, and does them in that order. When it
  /// returns or throws, no local job is left. If a run cannot be started or stored, those beside it
  /// are left to finish before that is thrown.
  void run(std::vector<Slot> slots);

 private:
  /// The user may edit the code while the sweep waits for devices. Before any run, this sets the
  /// sweep up for the new code, and returns whether that worked. After a run, it throws.
  bool adopt_changed_code();

  const Session& session_;
  Runner runner_;
};

/// Does the set-up, and the runs that the result directory still lacks. Repeats go round the cases,
/// so that a slow hour does not fall on one of them.
void schedule(const Session& session);

}  // namespace runbench::launch
