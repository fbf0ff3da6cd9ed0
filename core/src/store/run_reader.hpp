#pragma once

#include <cstdint>
#include <optional>

#include "logs/log_file.hpp"
#include "measure/log_reader.hpp"
#include "store/run_directory.hpp"

namespace runbench::store {

/// Computes a run's result from its directory alone. It can also follow the log of a running job.
class RunReader {
 public:
  /// The plan and the catalog must outlive it.
  RunReader(RunDirectory directory, const Plan& plan, loader::Catalog& catalog,
            const std::vector<std::string>& curves = {});

  /// See `LogReader::explain_to`.
  void explain_to(std::string& text);
  /// See `LogReader::thin_curves`.
  void thin_curves() { reader_.thin_curves(); }

  /// Reads what the trainer has written, and returns a count that grows while it makes progress.
  /// Returns nothing if a parser has failed, since progress is then unknown.
  std::optional<std::uint64_t> catch_up();

  /// Returns what has been read so far.
  const measure::LogReader& log() const { return reader_; }
  /// Returns whether the log so far has held a NUL byte.
  bool has_met_nul() const { return has_met_nul_; }

  /// Returns the result of a run that has ended, with the plan's credentials hidden.
  RunResult conclude() &&;

 private:
  void read_rest(logs::LogFile& file, bool whole, measure::LogReader& reader);
  measure::Findings read_trainer(bool whole);
  measure::Findings read_errors(const RunDirectory& directory, const Command& command);
  std::optional<Failure> lost_output(const std::vector<system::JobExit>& exits) const;
  RunResult read_commands();
  std::optional<Failure> first_failure(const std::optional<Failure>& own);
  void add_telemetry(RunResult& result) const;

  RunDirectory directory_;
  const Plan& plan_;
  loader::Catalog& catalog_;
  measure::LogReader reader_;
  std::optional<logs::LogFile> console_;
  bool has_met_nul_ = false;
  std::string own_explanation_;
  std::string* explanation_ = nullptr;      ///< It receives `own_explanation_` after redaction.
  std::vector<std::string> file_warnings_;  ///< Problems with the files themselves.
};

/// Returns the pending result of a run that was submitted to Slurm and has not been collected.
RunResult with_slurm(const RunDirectory& directory);

}  // namespace runbench::store
