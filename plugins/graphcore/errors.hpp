#pragma once

#include <vector>

#include "runbench/plugin/failure.hpp"

namespace runbench::graphcore {

/// Returns the errors of Poplar, of the BERT program and of the launchers. The program only logs
/// some of its errors and goes on, so those are fatal by themselves.
inline std::vector<ErrorPattern> error_patterns() {
  using enum ErrorPattern::Role;
  using enum FailureKind;
  return {
      {"graph_memory_allocation_error|Out of memory on tile|Cannot fit all variable data onto", oom,
       "use a smaller micro-batch, more recomputation, or more IPUs for each replica"},
      {"stream_memory_allocation_error", oom,
       "the stream buffers are full; use fewer device iterations or a smaller batch"},
      {"No files found in path", usage,
       "pass --dataset-dir: the program does not expand variables in its config", fatal},
      {"dataset_size must be greater than global batch size", usage,
       "use more data or a smaller global batch", fatal},
      {"must be divisible by 2 times the number of pipeline stages", usage,
       "change grad_acc_steps_per_replica", fatal},
      {"Total number of micro batches is zero", usage,
       "raise --total-num-train-samples to more than a global batch for each instance", fatal},
      {"Checkpoint path provided is either invalid", usage,
       "every host needs the checkpoint at that path", fatal},
      {"Replication factor given to poprun", usage,
       "throughput is computed from the config's replicas; make --num-replicas agree", fatal},
      {"Phase 2 pre-training should be done from a completed Phase 1", usage,
       "pass phase 1's checkpoint with --pretrained-ckpt-path", fatal},
      {"Checkpoint does not contain weights for weight", usage,
       "part of the model was not loaded; check that the checkpoint is of this model", fatal},
      {R"(POPRUN \[.*terminated with exit code -?[1-9])", FailureKind::exit,
       "look further up for an instance's error", consequence},
      {R"(POPRUN \[E\])", FailureKind::exit, "poprun -vv says more", consequence},
      {"mpirun noticed that process rank", FailureKind::exit,
       "an instance was killed or crashed; for signal 9, see dmesg on its host", consequence},
      {"ORTE was unable to reliably start|ssh: connect to host|ssh: Could not resolve hostname",
       FailureKind::exit, "check that ssh reaches every host without a prompt", consequence},
  };
}

}  // namespace runbench::graphcore
