#pragma once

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
  void add_step(const scan::Record& record);
  void add_evaluation(const scan::Record& record);
  void add_closing(const scan::Record& record);

  /// Returns the evidence that the run ended with a NaN loss, if there is any.
  std::optional<std::string> evidence() const;

 private:
  std::int64_t records_ = 0;
  bool logs_every_step_ = true;
  bool has_nan_norm_ = false;  ///< The latest step's record has one.
  bool has_skipped_a_step_ = false;
  bool has_finite_evaluation_ = false;
  bool ends_in_nan_evaluation_ = false;
};

}  // namespace runbench::fms
