#pragma once

#include <optional>

#include "store/run_directory.hpp"
#include "store/trainer_reader.hpp"

namespace runbench::store {

/// Computes a run's result from its directory alone. It can also follow the log of a running job.
class RunReader {
 public:
  /// The plan and the catalog must outlive it.
  RunReader(RunDirectory directory, const Plan& plan, loader::Catalog& catalog,
            const std::vector<std::string>& curves = {});

  /// See `LogReader::explain_to`.
  void explain_to(std::string& text);
  /// Returns the reader of the trainer's output, which can follow a running job.
  TrainerReader& trainer() { return trainer_; }

  /// Returns whether the log so far has held a NUL byte.
  bool has_met_nul() const { return trainer_.has_met_nul(); }

  /// Returns the result of a run that has ended, with the plan's credentials hidden.
  RunResult conclude() &&;

 private:
  measure::Findings read_errors(const RunDirectory& directory, const Command& command);
  std::optional<Failure> lost_output(const std::vector<system::JobExit>& exits) const;
  RunResult read_commands();
  std::optional<Failure> first_failure(const std::optional<Failure>& own);
  void add_telemetry(RunResult& result) const;

  RunDirectory directory_;
  const Plan& plan_;
  loader::Catalog& catalog_;
  TrainerReader trainer_;
  std::string own_explanation_;
  std::string* explanation_ = nullptr;  ///< It receives `own_explanation_` after redaction.
};

/// Returns the pending result of a run that was submitted to Slurm and has not been collected.
RunResult with_slurm(const RunDirectory& directory);

}  // namespace runbench::store
