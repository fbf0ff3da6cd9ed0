#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runbench/plugin/parsing/record.hpp"
#include "training_bar.hpp"

namespace runbench::fms {

/// Finds out whether a Trainer resumed from a checkpoint. If it did, its closing record divides
/// the whole run's work by this launch's time, and this launch's losses by the whole run's steps.
///
/// The Trainer says that it resumes only at log level `info`. Otherwise its progress bar or the
/// epochs of its records show it.
class Resumption {
 public:
  /// Takes the part of a line that comes before any record.
  void read_line(std::string_view line) {
    if (!scan::contains(line, "ing training from ")) return;
    const std::optional<Number> step = scan::field(line, "global step");
    if (step && step->value > 0) announced_step_ = step->value;
  }

  /// Takes what the bar of the closing record's run shows. Call it before the queries below.
  void set_first_advance(std::optional<TrainingBar::FirstAdvance> advance) { advance_ = advance; }

  void add_step(double epoch, double loss) {
    if (steps_.count++ == 0) steps_.first_epoch = epoch;
    if (!steps_.epoch_interval && epoch > steps_.first_epoch)
      steps_.epoch_interval = epoch - steps_.first_epoch;
    steps_.last_epoch = epoch;
    steps_.loss_sum += loss;
  }

  /// Forgets the steps so far, which belong to an earlier launch.
  void restart_steps() { steps_ = {}; }

  /// Whether the log has said that the job resumes.
  bool is_announced() const { return announced_step_.has_value(); }

  bool has_resumed(const scan::Record& closing) const {
    return resumed_step(closing) || records_start_late(closing);
  }

  /// Whether the log shows that a step was taken, or leaves that open.
  /// A Trainer that resumes a finished run takes either no step, or one step beyond its last.
  bool may_have_trained(const scan::Record& closing) const {
    const bool had_finished =
        total_steps(closing) > 0 && resumed_step(closing) >= std::round(total_steps(closing));
    if (had_finished && steps_.count == 0) return false;
    if (steps_.count > 0 || value_of(closing, "train_loss") != 0 || advance_) return true;
    constexpr double kImpossibleStepRate = 1000;
    return !announced_step_ && value_of(closing, "train_runtime") >= 1 &&
           value_of(closing, "train_steps_per_second") < kImpossibleStepRate;
  }

  /// Returns the mean loss of the steps that this launch took, if the log gives it.
  std::optional<double> mean_loss(const scan::Record& closing) const {
    if (steps_.count > 0) return steps_.loss_sum / static_cast<double>(steps_.count);
    const double total = std::round(total_steps(closing));
    const double taken = total - resumed_step(closing).value_or(0);
    return taken > 0 ? std::optional(value_of(closing, "train_loss") * total / taken)
                     : std::nullopt;
  }

  /// Returns a name for the steps that `mean_loss` covers.
  std::string scope_of_loss(const scan::Record& closing) const {
    return steps_.count > 0
               ? fmt::format("the records from epoch {:g}", steps_.first_epoch)
               : fmt::format("the steps after step {:g}", resumed_step(closing).value_or(0));
  }

 private:
  struct Steps {
    std::int64_t count = 0;
    double loss_sum = 0;
    double first_epoch = 0;
    std::optional<double> epoch_interval;  ///< The gap between the first two records.
    double last_epoch = 0;
  };

  /// The bar of a resumed run jumps to the checkpoint's step when the first step ends. The bar of a
  /// fast run jumps too, within the 0.1 s that tqdm leaves between two drawings. So a jump that
  /// early counts only if the rest of the run is far slower.
  std::optional<double> resumed_step(const scan::Record& closing) const {
    if (announced_step_) return announced_step_;
    const std::optional<TrainingBar::FirstAdvance>& first = advance_;
    if (!first || first->count < 3 || first->seconds == 0) return std::nullopt;
    const double total = total_steps(closing);
    const double later_seconds = value_of(closing, "train_runtime") - first->seconds;
    const double later_steps = total - first->count;
    const auto is_faster_than_later = [&](double factor) {
      return first->count / first->seconds * later_seconds > factor * later_steps;
    };
    const bool has_jumped =
        first->seconds >= 0.3
            ? is_faster_than_later(2)
            : first->count >= total / 10 && later_seconds >= 5 && is_faster_than_later(20);
    return has_jumped || first->is_beyond_total ? std::optional(first->count - 1) : std::nullopt;
  }

  /// Records come at a steady interval from the start. A log whose start was cut off also lacks the
  /// first ones, but its closing loss is not below what its records add up to.
  bool records_start_late(const scan::Record& closing) const {
    constexpr double kEpochRounding = 0.01;
    constexpr double kLossRounding = 0.02;
    if (!steps_.epoch_interval ||
        steps_.first_epoch <= 1.5 * *steps_.epoch_interval + kEpochRounding)
      return false;
    const double logged_share =
        steps_.last_epoch / std::max(value_of(closing, "epoch"), steps_.last_epoch);
    return value_of(closing, "train_loss") <
           *mean_loss(closing) * logged_share * (1 - kLossRounding);
  }

  std::optional<double> announced_step_;
  std::optional<TrainingBar::FirstAdvance> advance_;
  Steps steps_;
};

}  // namespace runbench::fms
