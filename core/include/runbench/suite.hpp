#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runbench/api.hpp"
#include "runbench/observer.hpp"
#include "runbench/plugin/plan.hpp"
#include "runbench/plugin/value.hpp"
#include "runbench/registry.hpp"

namespace runbench {

/// Describes what to run, as a document with the keys of a suite file. `plan` and `run` validate
/// it.
class RUNBENCH_API Suite {
 public:
  Suite() = default;
  explicit Suite(Value document);

  /// Reads YAML or JSON. Relative paths in it start from the file's directory.
  static Suite load(const std::filesystem::path& file);

  /// Applies another document on top of this one, as flags do. `options`, `matrix`, `env`, `gates`,
  /// `only` and `slurm` merge by name. An option that is an axis of the matrix replaces that axis.
  void override_with(const Value& document);

  const Value& document() const { return document_; }

 private:
  Value document_;
};

/// What a case asks of Slurm.
struct SlurmRequest {
  int nodes = 1;
  bool trains_on_each_node = false;  ///< If false, only the first node starts the trainer.
  std::string gres;                  ///< The devices of each node, as in `gpu:8`.
  std::vector<std::string> options;  ///< The other options for sbatch.
};

struct PlannedCase {
  std::string id;  ///< It is made from the parameters, as in `amp=fp32,batch=512`.
  Value params;
  Plan plan;
  std::optional<SlurmRequest> slurm;  ///< This is set if the executor is Slurm.
};

struct SuitePlan {
  std::string plugin;
  Plan setup;
  std::vector<PlannedCase> cases;
};

/// Returns the cases of a suite with their exact commands. It needs no accelerator, starts no job
/// and writes nothing. Throws `Error` for the first mistake in the suite.
RUNBENCH_API SuitePlan plan(const Suite& suite, Registry& registry, Observer& observer);

}  // namespace runbench
