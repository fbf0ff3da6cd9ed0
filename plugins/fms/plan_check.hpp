#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "runbench/plugin/parsing/record.hpp"
#include "training_bar.hpp"

namespace runbench::fms {

/// Looks for signs that a Trainer without a progress bar stopped before its planned last step. Its
/// closing record gives the planned steps, as its rate times its time, and the epoch that it
/// reached. No sign gives the steps that were taken, so none can correct a rate.
class PlanCheck {
 public:
  void add_step(const scan::Record& record) {
    const double epoch = value_of(record, "epoch");
    const double loss = value_of(record, "loss");
    // Each node may print a record.
    if (std::exchange(loss_, loss) == loss && epoch == epoch_) return;
    ++records_;
    add_epoch(epoch);
    if (const auto rate = record["learning_rate"]) add_learning_rate(rate->value);
    ends_without_improvement_ = false;
  }

  void add_evaluation(const scan::Record& record) {
    const std::optional<Number> loss = record["eval_loss"];
    if (!loss) return;
    ends_without_improvement_ = loss->value >= best_evaluation_;
    best_evaluation_ = std::fmin(best_evaluation_, loss->value);
    evaluated_epoch_ = value_of(record, "epoch");
  }

  /// Returns whether the learning rate has fallen to its end, or every planned step has a record.
  bool shows_end(const scan::Record& closing) const {
    constexpr double kSmallRate = 0.01;
    const bool has_decayed = fall_ > 0 && (rate_ <= kSmallRate * peak_ || rate_ <= 1.1 * fall_);
    return has_decayed || (records_ > 0 && std::abs(records_ - total_steps(closing)) < 0.5);
  }

  /// Returns why the run has probably stopped early, if it has.
  std::optional<std::string> sign_of_stop(const scan::Record& closing) const {
    const double planned = total_steps(closing);
    const double epoch = value_of(closing, "epoch");
    if (!(planned > 0) || !(epoch > 0) || shows_end(closing)) return std::nullopt;
    if (!fits_epochs(closing) || !fits_records(closing))
      return fmt::format("its {:.0f} planned steps do not fit its records and its last epoch, {:g}",
                         planned, epoch);
    if (is_in_mid_decay()) return "its learning rate was still falling towards 0";
    if (ends_without_improvement_ && evaluated_epoch_ == epoch && rate_ > 0 && fall_ == 0)
      return "it ended at an evaluation that did not improve, as early stopping does";
    return std::nullopt;
  }

 private:
  /// The first record may be that of the first step, so the gaps begin at the second.
  void add_epoch(double epoch) {
    if (records_ == 2) second_epoch_ = epoch;
    if (records_ > 2) {
      shortest_gap_ = std::min(shortest_gap_, epoch - epoch_);
      longest_gap_ = std::max(longest_gap_, epoch - epoch_);
    }
    has_fine_epochs_ |= has_over_two_decimals(epoch);
    epoch_ = epoch;
  }

  void add_learning_rate(double rate) {
    const double fall = std::max(rate_ - rate, 0.0);
    falls_ = fall > 0 ? falls_ + 1 : 0;
    // The first fall may have begun in the warm-up.
    if (falls_ <= 2) second_fall_ = fall;
    steepest_fall_ = falls_ <= 1 ? fall : std::max(steepest_fall_, fall);
    fall_ = fall;
    rate_ = rate;
    peak_ = std::max(peak_, rate);
  }

  static bool has_over_two_decimals(double number) {
    return std::abs(100 * number - std::round(100 * number)) > 1e-6;
  }

  /// Older versions print two decimals of an epoch, and later ones four significant digits.
  double error_of_epoch(double epoch) const {
    const double of_four_digits = 0.0005 * std::pow(10, std::floor(std::log10(epoch)));
    return has_fine_epochs_ ? of_four_digits : std::max(0.005, of_four_digits);
  }

  static double error_of_plan(const scan::Record& closing) {
    constexpr double kRelativeRounding = 0.001;
    return kRateRounding * value_of(closing, "train_runtime") +
           kRelativeRounding * total_steps(closing);
  }

  static bool is_whole(double number, double error) {
    return std::abs(number - std::round(number)) <= error;
  }

  /// A finished run that ends with an epoch has a whole number of steps in each.
  bool fits_epochs(const scan::Record& closing) const {
    const double epochs = value_of(closing, "epoch");
    const double steps = total_steps(closing) / epochs;
    return epochs != std::round(epochs) ||
           is_whole(steps, (error_of_plan(closing) + steps * error_of_epoch(epochs)) / epochs);
  }

  /// A finished run has a whole number of steps between two records. Gradient accumulation can move
  /// an epoch by a step, and an excerpt of a log has no steady interval.
  bool fits_records(const scan::Record& closing) const {
    constexpr double kUnevenGaps = 1.25;
    const double span = epoch_ - second_epoch_;
    // Any plan of whole epochs fits the records of its first epoch.
    if (records_ < 3 || !(span > 0) || value_of(closing, "epoch") == 1) return true;
    const double rounding = error_of_epoch(epoch_);
    const double gap = span / (records_ - 2);
    if (longest_gap_ > kUnevenGaps * shortest_gap_ + 2 * rounding ||
        second_epoch_ > 3 * gap + rounding)
      return true;
    const double planned = total_steps(closing);
    const double epochs = value_of(closing, "epoch");
    const double gaps = (records_ - 2 + std::round(second_epoch_ / gap)) * epochs / epoch_;
    const double error =
        (3 * rounding + epochs / planned) / epochs + error_of_plan(closing) / planned;
    return is_whole(planned / gaps, error * planned / gaps);
  }

  /// A line or a cosine is still steep before its end. A cosine that ends above 0 becomes flat, and
  /// an exponential or an inverse square root is steepest at its start.
  bool is_in_mid_decay() const {
    constexpr double kRounding = 0.002;       // Later versions print four significant digits.
    constexpr double kLeastShareLeft = 0.03;  // fp16 does not lower the rate in a skipped step.
    if (falls_ < 2) return false;
    const double error = kRounding * peak_;
    const double left = rate_ / fall_;
    const bool is_straight = fall_ >= 0.9 * steepest_fall_ - std::min(error, fall_ / 2);
    // A cosine that ends at 0 has this share of its steepest fall, at that share of its peak.
    const double height = rate_ / peak_;
    const bool is_on_cosine = steepest_fall_ > 1.1 * second_fall_ &&
                              fall_ / steepest_fall_ > 0.9 * 2 * std::sqrt(height * (1 - height));
    return (is_straight || is_on_cosine) && left > kLeastShareLeft * records_;
  }

  double records_ = 0;
  double loss_ = NAN;
  double epoch_ = 0;
  double second_epoch_ = 0;
  double shortest_gap_ = INFINITY;
  double longest_gap_ = 0;
  bool has_fine_epochs_ = false;

  double rate_ = 0;
  double peak_ = 0;
  double falls_ = 0;  ///< The number of the latest records whose rate was below the one before.
  double fall_ = 0;
  double second_fall_ = 0;
  double steepest_fall_ = 0;

  double best_evaluation_ = INFINITY;
  double evaluated_epoch_ = 0;
  bool ends_without_improvement_ = false;
};

}  // namespace runbench::fms
