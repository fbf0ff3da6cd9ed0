#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

#include "logs/log_file.hpp"
#include "store/job_files.hpp"

namespace runbench::store {

/// Opens the file, or its compressed copy. Returns nothing if there is neither.
std::optional<logs::LogFile> open_kept(const std::filesystem::path& log);

bool has_a_figure(const measure::Findings& findings);

/// Spaces out work that starts from the beginning each time, so that it does not disturb the job.
class Throttle {
 public:
  void run(bool is_forced, const std::function<void()>& work);

 private:
  std::chrono::steady_clock::time_point next_;
};

/// Reads a trainer's console log and the log files that its plan names. In an automatic run, it
/// also detects their parser.
class TrainerLog {
 public:
  /// The source must outlive it.
  explicit TrainerLog(const RunSource& source) : source_(source) {}

  /// Returns the parser that was detected, or no text.
  const std::string& parser() const { return parser_; }
  /// Returns whether that parser takes any text with numbers, so that the job may be no trainer.
  bool is_guess() const;

  // These follow a running job.

  /// Reads what is new. `is_decisive` says that the detected parser must be up to date.
  void catch_up(bool is_decisive);
  /// Returns the reader of the console log, or null before the first `catch_up`.
  measure::LogReader* console() { return reader_ ? &*reader_ : nullptr; }
  const measure::LogReader* console() const { return reader_ ? &*reader_ : nullptr; }
  std::int64_t console_bytes() const { return console_bytes_; }
  bool has_met_nul() const { return has_met_nul_; }
  /// Returns the size of the named log files.
  std::uintmax_t bytes_in_files() const;
  /// Reads the named log files from their start, without the console log.
  measure::Findings read_files_alone() const;

  /// Reads the rest. `whole` says that the job ended normally, and `has_steps_elsewhere` that other
  /// files show its training. If the log only resembles a trainer's, `parser` is empty afterwards.
  measure::Findings finish(bool whole, const std::optional<CapRecord>& cap,
                           bool has_steps_elsewhere);

 private:
  Reading reading() const;
  std::string detect_parser() const;
  void use_parser(const std::string& parser);
  void detect_again(bool is_decisive);
  void start_reading(std::optional<std::int64_t> last_step);
  std::vector<std::string> read_files(bool whole, measure::LogReader& reader) const;
  /// `cut` is a cap that runbench enforced by ending the job, and not the probe.
  measure::Findings read_to_end(bool whole, const std::optional<CapRecord>& cut,
                                bool has_steps_elsewhere);

  const RunSource& source_;
  std::string parser_;
  std::uintmax_t detected_bytes_ = 0;  ///< The size of the logs when the parser was last detected.
  Throttle detection_;
  std::optional<measure::LogReader> reader_;
  std::optional<logs::LogFile> console_;
  std::int64_t console_bytes_ = 0;
  bool has_met_nul_ = false;
};

}  // namespace runbench::store
