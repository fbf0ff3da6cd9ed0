// What a job's own words, in its log or its command, say about values that are ambiguous alone.
#pragma once

#include <cstdint>
#include <string_view>

namespace runbench::measure {

struct Statements {
  bool scales_loss = false;     ///< A loss scaler skips each step whose gradient overflows.
  bool skips_clipping = false;  ///< Some trainers then print a gradient norm of 0.
  /// The smallest gradient norm that the last step's record could have shown, if it printed a 0
  /// with a fixed number of decimals.
  double resolution_of_norm = 0;
  /// The first line after the last step that says that training finished or stops early.
  std::int64_t end_line = 0;
  bool has_bare_done = false;   ///< A line after the last step is only a word such as `done`.
  bool has_later_loss = false;  ///< An evaluation after the last step has a finite loss.

  /// Takes a command, or a line that may state the job's settings.
  void read_settings(std::string_view text);
  /// Takes the line of a step that may be the last.
  void read_step(std::string_view line);
  void read_after_step(std::string_view line, std::int64_t number);
};

}  // namespace runbench::measure
