#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>

#include "runbench/plugin/parsing/record.hpp"

namespace runbench::fms {

/// Finds a NaN loss that began too late for a step's record to show it. The Trainer puts the mean
/// of the earlier losses in the place of a NaN, so only a record whose steps were all NaN has a
/// loss of 0, and a run that is shorter than `logging_steps` has no such record at all.
class HiddenNanCheck {
 public:
  static constexpr const char* kHint =
      "try a lower learning rate or a higher precision. If fp16 only skipped that step, an "
      "evaluation at the end of training shows it, and the run then passes";

  void add_step(const scan::Record& record) {
    const double loss = record["loss"].value_or(Number()).value;
    const double norm = record["grad_norm"].value_or(Number()).value;
    // Loss scaling in fp16 also gives such a norm now and then, when it skips a step. But a skipped
    // step has an ordinary loss, and what the Trainer puts in the place of a NaN lowers the mean.
    const double usual_change =
        std::max(std::abs(losses_[0] - losses_[1]), std::abs(losses_[1] - losses_[2]));
    has_nan_norm_ = std::isnan(norm);
    const double drop = losses_[2] - loss;
    has_dropped_ = drop > 3 * usual_change && drop > kLeastDrop * loss;
    losses_ = {losses_[1], losses_[2], loss};
    last_evaluation_.reset();
  }

  void add_evaluation(const scan::Record& record) {
    const std::optional<Number> loss = record["eval_loss"];
    if (!loss) return;
    last_evaluation_ = loss->value;
    has_finite_evaluation_ |= std::isfinite(loss->value);
  }

  /// Returns the evidence that the run ended with a NaN loss, if there is any.
  std::optional<std::string> evidence() const {
    if (!last_evaluation_ && has_nan_norm_ && has_dropped_)
      return "the last grad_norm is nan, and the loss drops as when the Trainer hides a NaN";
    // Every evaluation of a healthy model is NaN if one batch has only masked labels.
    if (std::isnan(last_evaluation_.value_or(0)) && (has_finite_evaluation_ || has_nan_norm_))
      return "the last eval_loss is nan, and the Trainer leaves NaN losses out of its means";
    return std::nullopt;
  }

 private:
  static constexpr double kLeastDrop = 0.05;

  /// The losses of the last three records. The check for a drop needs them all.
  std::array<double, 3> losses_{NAN, NAN, NAN};
  bool has_nan_norm_ = false;  ///< This and `has_dropped_` describe the latest step's record.
  bool has_dropped_ = false;
  std::optional<double> last_evaluation_;  ///< It is empty if a step has followed.
  bool has_finite_evaluation_ = false;
};

}  // namespace runbench::fms
