#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace runbench::command {

/// Tells the start of an epoch from a restart of the job. The step count may go back at both, but
/// only a restart means that an error before it was a crash.
class EpochWatch {
 public:
  /// Takes every line, before its values are read.
  void read(std::string_view line);
  /// Notes that the line was a step, and whether it reached a printed total, as `40/40` does.
  void note_step(bool reaches_total);
  /// Notes that the line was not a step.
  void note_message(std::string_view line);

  /// Returns whether the lines since the last step show that a new epoch has begun.
  bool has_new_epoch() const;

 private:
  /// The first line of the log, which the job prints again if it restarts. Its digits are left out,
  /// because times and process ids change. It is empty if that line named an epoch or was a step.
  std::optional<std::string> banner_;
  std::optional<double> epoch_;
  std::optional<double> epoch_of_step_;
  bool has_repeated_banner_ = false;
  bool has_reached_total_ = false;
};

}  // namespace runbench::command
