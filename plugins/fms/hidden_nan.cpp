#include "hidden_nan.hpp"

#include <cmath>

namespace runbench::fms {

void HiddenNanCheck::add_step(const scan::Record& record) {
  const double norm = record["grad_norm"].value_or(Number()).value;
  has_skipped_a_step_ |= has_nan_norm_ || std::isinf(norm);
  has_nan_norm_ = std::isnan(norm);
  ends_in_nan_evaluation_ = false;
  ++records_;
}

void HiddenNanCheck::add_evaluation(const scan::Record& record) {
  const std::optional<Number> loss = record["eval_loss"];
  if (!loss) return;
  ends_in_nan_evaluation_ = std::isnan(loss->value);
  has_finite_evaluation_ |= !ends_in_nan_evaluation_;
}

void HiddenNanCheck::add_closing(const scan::Record& record) {
  const double steps = record["train_runtime"].value_or(Number()).value *
                       record["train_steps_per_second"].value_or(Number()).value;
  logs_every_step_ = steps < 1.5 * static_cast<double>(records_);
}

std::optional<std::string> HiddenNanCheck::evidence() const {
  // Loss scaling in fp16 also gives such a norm now and then, when it skips a step.
  if (has_nan_norm_ && !has_skipped_a_step_ && !logs_every_step_)
    return "the last grad_norm is nan, and the Trainer leaves NaN losses out of its means";
  // Every evaluation of a healthy model is NaN if one batch has only masked labels.
  if (ends_in_nan_evaluation_ && (has_finite_evaluation_ || records_ == 0))
    return "the last eval_loss is nan, and the Trainer leaves NaN losses out of its means";
  return std::nullopt;
}

}  // namespace runbench::fms
