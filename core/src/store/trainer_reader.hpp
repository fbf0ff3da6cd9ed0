#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "logs/log_file.hpp"
#include "store/job_files.hpp"

namespace runbench::store {

/// Opens the file, or its compressed copy. Returns nothing if there is neither.
std::optional<logs::LogFile> open_kept(const std::filesystem::path& log);

/// Reads all that a run's trainer wrote: its log, the log files that the plan names, its tracker
/// files and the probe's records. It can follow them while the job runs.
class TrainerReader {
 public:
  /// The reading and the catalog must outlive it. The catalog must have loaded all plugins, since
  /// any of them may have to read a file.
  TrainerReader(RunDirectory directory, const Reading& reading, loader::Catalog& catalog,
                std::vector<std::string> curves);

  /// See `LogReader`. Call these first.
  void explain_to(std::string& text) { explanation_ = &text; }
  void thin_curves() { thins_curves_ = true; }

  /// Reads what is new, and returns a count that grows while the trainer makes progress. Returns
  /// nothing if a parser has failed, since progress is then unknown.
  std::optional<std::uint64_t> catch_up();
  std::optional<std::int64_t> latest_step() const;
  Figures latest_values() const;
  /// Returns whether the log so far has held a NUL byte.
  bool has_met_nul() const { return has_met_nul_; }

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
  using Clock = std::chrono::steady_clock;

  /// Spaces out work that starts from the beginning each time, so that it does not disturb the job.
  class Throttle {
   public:
    void run(bool is_forced, const std::function<void()>& work);

   private:
    Clock::time_point next_;
  };

  /// What the files other than the console log showed when they were last read.
  struct FileProgress {
    std::int64_t steps = 0;
    Figures figures;
    std::optional<measure::CapPoint> cap;
    bool is_probe_on = true;
    bool has_probe_steps = false;
    bool has_probe_capped = false;
  };

  measure::LogReader make_reader(Reading reading, const std::string& name,
                                 std::optional<std::int64_t> last_step, bool is_final) const;
  MakeReader maker(std::optional<std::int64_t> last_step, bool is_final) const;
  Reading reading_of_log() const;
  std::string detect_parser() const;
  void detect_while_running(bool is_forced);
  void start_log(std::optional<std::int64_t> last_step, bool is_final);
  std::optional<FileFindings> read_trackers(const MakeReader& make_reader) const;
  void read_other_files();
  bool is_guess() const;
  bool is_preparing() const;
  void read_file(logs::LogFile& file, bool whole, measure::LogReader& reader,
                 std::vector<std::string>& warnings) const;
  void read_log_files(bool whole, measure::LogReader& reader,
                      std::vector<std::string>& warnings) const;
  measure::Findings finish_log(bool whole, const std::optional<CapRecord>& cap,
                               bool has_steps_elsewhere);

  RunDirectory directory_;
  const Reading& reading_;
  loader::Catalog& catalog_;
  std::vector<std::string> curves_;
  std::string* explanation_ = nullptr;
  bool thins_curves_ = false;

  std::string parser_;  ///< The parser that was detected, in an automatic run.
  std::uintmax_t detected_bytes_ = 0;
  Throttle detection_;
  std::optional<measure::LogReader> log_;
  std::optional<logs::LogFile> console_;
  std::int64_t console_bytes_ = 0;
  bool has_met_nul_ = false;
  FileProgress files_;
  Throttle file_reading_;
};

}  // namespace runbench::store
