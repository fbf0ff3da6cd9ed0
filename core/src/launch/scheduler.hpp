#pragma once

#include <stop_token>
#include <vector>

#include "devices/pool.hpp"
#include "launch/sampler.hpp"
#include "runbench/observer.hpp"
#include "store/result_directory.hpp"
#include "suite/policy.hpp"
#include "system/bindings.hpp"
#include "system/secrets.hpp"

namespace runbench::launch {

/// What one sitting at a result directory works with.
struct Sitting {
  const store::ResultDirectory& directory;
  suite::Policy policy;
  devices::Pool pool;
  system::Environment environment;
  host::Catalog& catalog;
  Observer& observer;
  std::stop_token stop;
  bool retry_failed = false;
};

/// Does the runs that a result directory still lacks, one at a time, since neighbours disturb
/// timings. Repeats go round the cases, so that a slow hour does not fall on one of them.
class Scheduler {
 public:
  explicit Scheduler(Sitting sitting)
      : sitting_(std::move(sitting)), secrets_(sitting_.environment), sampler_(sitting_.observer) {}

  void run();

 private:
  using Slot = store::ResultDirectory::Slot;

  std::optional<RunResult> settled(Slot slot, const Plan& plan);
  std::vector<Slot> remaining();
  bool set_up();
  void record_provenance();
  RunResult run_with_retries(Slot slot, const RunLabel& label);
  RunResult execute(Slot slot, const Plan& planned, const suite::Policy& policy,
                    const std::vector<std::string>& warnings);
  RunResult keep(const store::RunDirectory& directory, RunResult result) const;

  Sitting sitting_;
  system::Secrets secrets_;
  Sampler sampler_;
};

}  // namespace runbench::launch
