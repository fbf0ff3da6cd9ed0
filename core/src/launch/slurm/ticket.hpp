#pragma once

#include <map>
#include <optional>
#include <string>

#include "suite/config.hpp"

namespace runbench::slurm {

/// A run's `job.json`. It is stored before the job is submitted, so whenever runbench dies, the job
/// can be found by its name.
struct Ticket {
  std::string name;  ///< Empty for a step of an allocation.
  std::string id;    ///< Empty until sbatch has answered.
  /// The job's cluster, or until sbatch has answered, those that it may go to. It is empty for the
  /// local cluster. A ticket of release 0.1 has none.
  std::optional<std::string> clusters;
  std::string run;  ///< The run's directory, relative to the result directory.
  bool trains_on_each_node = false;
  std::map<std::string, std::string> facts;  ///< Of the run that this one follows.
  suite::Policy policy;                      ///< Only what a node needs of it is stored.
};

void fields(auto& io, Ticket& self) {
  io("name", self.name);
  io("id", self.id);
  io("clusters", self.clusters);
  io("run", self.run);
  io("trains_on_each_node", self.trains_on_each_node);
  io("facts", self.facts);
  io("timeout", self.policy.timeout);
  io("stall", self.policy.stall);
  io("startup", self.policy.startup);
  io("grace", self.policy.grace);
  io("telemetry", self.policy.telemetry);
}

}  // namespace runbench::slurm
