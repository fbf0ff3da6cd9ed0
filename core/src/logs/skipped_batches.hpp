// Finds a loop that skips each bad batch, and from some point on has only bad ones. Such a job
// ends normally, although it no longer trains.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runbench/plugin/failure.hpp"

namespace runbench::logs {

/// Follows the lines that report a skip for a NaN or a lack of memory. Each `step` below is the
/// highest training step of the log so far, or -1.
class SkippedBatches {
 public:
  /// Returns words of which every such line contains one.
  static std::vector<std::string> keywords();

  void add(std::string_view line, std::int64_t number, std::int64_t step);

  /// Returns a failure if the skips last to the end of the log.
  std::optional<Failure> failure(std::int64_t step, bool steps_are_a_bar) const;
  /// Returns the number of those skips if no step of the log shows when they came, and otherwise 0.
  std::int64_t unordered() const { return last_step_ >= 0 ? 0 : series_.length; }

 private:
  /// The latest skips that came in a row.
  struct Series {
    std::int64_t length = 0;
    std::int64_t longest_earlier = 0;
    std::int64_t first_line = 0;
    std::int64_t first_step = -1;

    void add(bool is_in_a_row, std::int64_t line, std::int64_t step);
  };

  Series series_;
  Series series_in_bar_;  ///< A bar also counts the batches that are skipped.
  std::int64_t last_step_ = -1;
  std::optional<std::int64_t> batch_;  ///< The number that the latest skip named.
};

}  // namespace runbench::logs
