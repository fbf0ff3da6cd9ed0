#pragma once

#include <stop_token>

#include "store/run_reader.hpp"
#include "suite/policy.hpp"
#include "system/bindings.hpp"

namespace runbench::launch {

struct Job {
  const Plan& plan;
  const store::RunDirectory& directory;
  const system::Bindings& bindings;
  const suite::Policy& policy;
};

/// Runs a job's commands on this machine, each under a supervisor, up to the first that fails.
/// When it returns, no process of the job is left. `reader` tells it whether the trainer stalls.
void execute_locally(const Job& job, store::RunReader& reader, const std::stop_token& stop);

}  // namespace runbench::launch
