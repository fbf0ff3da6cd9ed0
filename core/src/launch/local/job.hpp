#pragma once

#include <functional>
#include <stop_token>

#include "launch/progress_feed.hpp"
#include "runbench/observer.hpp"
#include "store/run_reader.hpp"
#include "suite/config.hpp"
#include "system/bindings.hpp"

namespace runbench::launch {

struct Job {
  const Plan& plan;
  const store::RunDirectory& directory;
  const system::Bindings& bindings;
  const suite::Policy& policy;
  Observer& observer;
  ProgressFeed* feed = nullptr;
  std::function<void()> before_trainer;  ///< May be empty.
  int device_lock = -1;                  ///< From `devices::reserve`. Each supervisor holds it too.
};

/// Runs a job's commands from this machine, each under a supervisor here or on its host, up to the
/// first that fails, and tells whether all succeeded. When it returns, no process of the job is
/// left. `reader` tells it whether the trainer stalls.
bool execute_locally(const Job& job, store::RunReader& reader, const std::stop_token& stop);

}  // namespace runbench::launch
