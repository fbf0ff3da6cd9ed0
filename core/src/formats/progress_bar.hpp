// The progress bars of tqdm, Rich and Keras.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

namespace runbench::formats {

/// One drawing of a bar. Its views point into the line.
struct ProgressBar {
  std::string_view label;  ///< The text before the count, with the bar itself.
  double count = 0;
  double total = 0;       ///< It is 0 if the bar has none.
  std::string_view rate;  ///< tqdm's rate with its unit, such as `9.10it/s`; it may be empty.

  bool is_finished() const { return total > 0 && count >= total; }
};

/// Reads `15%|#  | 3/20 [00:01<00:05, 3.1it/s]`, `12it [00:03, 4.0it/s]`, `━━━ 3/20`, `3/20 ━━━`
/// or `3/20 [==>...]`, with any text before and after it.
std::optional<ProgressBar> progress_bar_in(std::string_view line);

/// Tells a bar that advances from one that is only drawn again. Bars are told apart by their
/// totals, since a label may hold a time or a loss.
class BarCounter {
 public:
  /// Returns how far this drawing is beyond the earlier ones. A bar that starts again, as at each
  /// epoch, is counted from 0 again.
  double advance(const ProgressBar& bar);

 private:
  std::map<double, double> highest_counts_;  ///< By total.
};

}  // namespace runbench::formats
