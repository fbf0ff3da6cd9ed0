#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "runbench/plugin/parsing/record.hpp"

namespace runbench::fms {

/// Finds out whether a Trainer resumed from a checkpoint. If it did, its closing record divides
/// the whole run's work by this launch's time, and this launch's losses by the whole run's steps.
///
/// The Trainer says that it resumes only at log level `info`. Otherwise its progress bar or the
/// epochs of its records show it.
class Resumption {
 public:
  /// Takes the part of a line that comes before any record.
  void read_line(std::string_view line);
  void add_step(double epoch, double loss);
  /// Forgets the steps so far, which belong to an earlier launch.
  void restart_steps() { steps_ = {}; }

  /// Whether the log has said that the job resumes.
  bool is_announced() const { return announced_step_.has_value(); }
  bool has_resumed(const scan::Record& closing) const;
  /// Whether the log shows that a step was taken, or leaves that open.
  bool may_have_trained(const scan::Record& closing) const;
  /// Returns the mean loss of the steps that this launch took, if the log gives it.
  std::optional<double> mean_loss(const scan::Record& closing) const;

 private:
  /// A progress bar's first drawing with a count above 0.
  struct FirstAdvance {
    double count = 0;
    double seconds = 0;
    bool is_beyond_total = false;
  };

  struct Steps {
    std::int64_t count = 0;
    double loss_sum = 0;
    double first_epoch = 0;
    std::optional<double> epoch_interval;  ///< The gap between the first two records.
    double last_epoch = 0;
  };

  const FirstAdvance* training_bar(const scan::Record& closing) const;
  std::optional<double> resumed_step(const scan::Record& closing) const;
  bool records_start_late(const scan::Record& closing) const;

  std::optional<double> announced_step_;
  std::map<double, FirstAdvance> bars_;  ///< The key is the bar's total.
  Steps steps_;
};

}  // namespace runbench::fms
