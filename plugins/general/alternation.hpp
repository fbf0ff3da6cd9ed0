// Finds evaluations that no word marks, from the way in which they alternate with training.
#pragma once

#include <cstdint>
#include <optional>

#include "entries.hpp"

namespace runbench::general {

/// Finds passes that look like training's, but begin just below a title such as `Validating`.
/// Unless that is so for every second pass and no other, the title is of an evaluation that prints
/// nothing.
class TitledPasses {
 public:
  void add(const Entry& entry);
  bool are_evaluations() const { return alternate_ && (passes_ > 2 || has_risen_); }

 private:
  std::int64_t passes_ = 0;
  bool alternate_ = true;
  std::optional<double> loss_;
  bool has_risen_ = false;  ///< The second pass began with a higher loss, unlike a second epoch.
};

/// Follows the records of one stream, without repeats of a step.
class Alternation {
 public:
  void add(const Entry& entry);

  /// Returns whether every second pass over the steps, or else the second record of each epoch,
  /// has so far been an evaluation.
  bool has_evaluations() const { return is_found_ && !is_refuted_; }

 private:
  void follow_passes(double step, const Entry& entry);
  void follow_pairs(double epoch, double loss);

  bool is_found_ = false;
  bool is_refuted_ = false;
  std::optional<double> counter_;  ///< The latest step, or the epoch of a record that has none.
  std::int64_t launch_ = 0;

  bool is_in_second_pass_ = false;
  double end_of_training_ = 0;  ///< The last step of the latest first pass.
  std::optional<double> end_of_evaluation_;

  double loss_ = 0;
  int records_of_epoch_ = 0;
  std::int64_t pairs_ = 0;
  std::int64_t rises_within_ = 0;  ///< How often an epoch's second loss was above its first.
  std::int64_t rises_between_ = 0;
};

}  // namespace runbench::general
