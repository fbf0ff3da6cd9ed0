#pragma once

#include <functional>
#include <map>
#include <optional>

#include "launch/event_queue.hpp"
#include "launch/local/sampler.hpp"
#include "launch/prerequisites.hpp"
#include "launch/session.hpp"
#include "launch/slurm/executor.hpp"
#include "system/secrets.hpp"

namespace runbench::launch {

/// Takes one try of a run from its plan to its stored result.
class Runner {
 public:
  using Slot = store::ResultDirectory::Slot;

  explicit Runner(const Session& session);

  struct Try {
    Slot slot;
    RunLabel label;
    std::size_t first_device = 0;       ///< Index into the pool.
    std::vector<std::string> warnings;  ///< One for each earlier try.
    std::stop_token stop;
    int device_lock = -1;  ///< See `Job::device_lock`.
  };

  /// Creates the try's directory. The function that it returns does the rest, on any thread. Its
  /// result is `pending` only if a job was left with Slurm.
  std::function<RunResult()> prepare(const Try& attempt);

  /// The result of the slot's last try, if that has ended. Where an earlier runbench died before it
  /// stored that, the logs still tell it, so a job that finished is not run again.
  std::optional<RunResult> settled(Slot slot);

  EventQueue& events() { return events_; }
  const Prerequisites& prerequisites() const { return prerequisites_; }
  /// Null unless the runs go to Slurm.
  SlurmExecutor* slurm() { return slurm_ ? &*slurm_ : nullptr; }

 private:
  using Facts = std::map<std::string, std::string>;

  const Plan& plan_of(Slot slot) const;
  std::string port_for(std::size_t first_device);
  std::function<RunResult()> prepare_skipped(const Try& attempt, const std::string& reason);
  std::function<RunResult()> prepare_here(const Try& attempt, Facts facts);
  std::function<RunResult()> prepare_any(const Try& attempt);
  RunResult keep(Slot slot, RunResult result) const;

  const Session& session_;
  EventQueue events_;
  system::Secrets secrets_;
  Sampler sampler_;
  Prerequisites prerequisites_;
  std::optional<SlurmExecutor> slurm_;
  std::map<std::size_t, int> ports_;  ///< The latest of each device group.
};

}  // namespace runbench::launch
