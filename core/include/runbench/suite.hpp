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

/// What to run: a document with the keys of docs/suites.md. It is checked when it is planned.
class RUNBENCH_API Suite {
 public:
  Suite() = default;
  explicit Suite(Value document);

  /// Reads YAML or JSON. Relative paths in it start from the file's directory.
  static Suite load(const std::filesystem::path& file);

  /// Lays another document over this one, as flags do. `options`, `matrix`, `env`, `gates`,
  /// `only` and `slurm` merge by name; an option that is an axis of the matrix replaces that axis.
  void override_with(const Value& document);

  const Value& document() const { return document_; }

 private:
  Value document_;
};

/// What a case asks of Slurm.
struct SlurmRequest {
  int nodes = 1;
  bool trains_on_each_node = false;  ///< If not, the trainer starts on the first alone.
  std::string gres;                  ///< Of each node, as in `gpu:8`.
  std::vector<std::string> options;  ///< For sbatch, besides those two.
};

struct PlannedCase {
  std::string id;  ///< From its parameters alone, as in `amp=fp32,batch=512`.
  Value params;
  Plan plan;
  std::optional<SlurmRequest> slurm;  ///< Under that executor.
};

struct SuitePlan {
  std::string plugin;
  Plan setup;
  std::vector<PlannedCase> cases;
};

/// The cases of a suite and their exact commands. Needs no accelerator, starts no job and writes
/// nothing. Throws `Error` for the first mistake in the suite.
RUNBENCH_API SuitePlan plan(const Suite& suite, Registry& registry, Observer& observer);

}  // namespace runbench
