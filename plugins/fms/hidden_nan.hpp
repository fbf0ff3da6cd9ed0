#pragma once

#include <cmath>
#include <cstdint>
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
    const double norm = record["grad_norm"].value_or(Number()).value;
    has_skipped_a_step_ |= has_nan_norm_ || std::isinf(norm);
    has_nan_norm_ = std::isnan(norm);
    ends_in_nan_evaluation_ = false;
    ++records_;
  }

  void add_evaluation(const scan::Record& record) {
    const std::optional<Number> loss = record["eval_loss"];
    if (!loss) return;
    ends_in_nan_evaluation_ = std::isnan(loss->value);
    has_finite_evaluation_ |= !ends_in_nan_evaluation_;
    has_skipped_a_step_ |= has_nan_norm_ && !ends_in_nan_evaluation_;  // The weights are finite.
  }

  void add_closing(const scan::Record& record) {
    const double steps = record["train_runtime"].value_or(Number()).value *
                         record["train_steps_per_second"].value_or(Number()).value;
    logs_every_step_ = steps < 1.5 * static_cast<double>(records_);
  }

  /// Returns the evidence that the run ended with a NaN loss, if there is any.
  std::optional<std::string> evidence() const {
    // Loss scaling in fp16 also gives such a norm now and then, when it skips a step.
    if (has_nan_norm_ && !has_skipped_a_step_ && !logs_every_step_)
      return "the last grad_norm is nan, and the Trainer leaves NaN losses out of its means";
    // Every evaluation of a healthy model is NaN if one batch has only masked labels.
    if (ends_in_nan_evaluation_ && (has_finite_evaluation_ || records_ == 0))
      return "the last eval_loss is nan, and the Trainer leaves NaN losses out of its means";
    return std::nullopt;
  }

 private:
  std::int64_t records_ = 0;
  bool logs_every_step_ = true;
  bool has_nan_norm_ = false;  ///< The latest step's record has one.
  bool has_skipped_a_step_ = false;
  bool has_finite_evaluation_ = false;
  bool ends_in_nan_evaluation_ = false;
};

}  // namespace runbench::fms
