#pragma once

#include <cstdint>
#include <optional>

#include "store/job_files.hpp"
#include "store/trainer_log.hpp"

namespace runbench::store {

/// Reads all that a run's trainer wrote: its log, the log files that the plan names, its tracker
/// files and the probe's records. It can follow them while the job runs.
class TrainerReader {
 public:
  /// The reading and the catalog must outlive it. The catalog must have loaded all plugins, since
  /// any of them may have to read a file.
  TrainerReader(RunDirectory directory, const Reading& reading, loader::Catalog& catalog,
                std::vector<std::string> curves);
  TrainerReader(const TrainerReader&) = delete;
  TrainerReader& operator=(const TrainerReader&) = delete;

  /// See `LogReader`. Call these first.
  void explain_to(std::string& text) { source_.explanation = &text; }
  void thin_curves() { source_.thins_curves = true; }

  /// Reads what is new, and returns a count that grows while the trainer makes progress. Returns
  /// nothing if a parser has failed, since progress is then unknown.
  std::optional<std::uint64_t> catch_up();
  std::optional<std::int64_t> latest_step() const;
  Figures latest_values() const;
  /// Returns whether the log so far has held a NUL byte.
  bool has_met_nul() const { return log_.has_met_nul(); }

  struct ReachedCap {
    CapRecord record;
    bool is_passed = false;  ///< See `CapPoint`.
    bool is_in_log = false;  ///< The console log shows it, and not a file that may be written late.
  };
  /// Catches up, and returns nothing unless the job has taken `max_steps` steps. While the probe
  /// counts the steps, the log's own count is ignored.
  std::optional<ReachedCap> find_cap(bool has_ended);

  /// `whole` says that the job ended normally.
  measure::Findings finish(bool whole) &&;

 private:
  /// What the files other than the console log showed when they were last read.
  struct FileProgress {
    std::int64_t steps = 0;
    Figures figures;
    std::optional<measure::CapPoint> cap;
    bool is_probe_on = true;
    bool has_probe_steps = false;
    bool has_probe_capped = false;
  };

  void read_other_files();
  bool is_preparing() const;

  RunSource source_;
  TrainerLog log_{source_};
  FileProgress files_;
  Throttle file_reading_;
};

}  // namespace runbench::store
