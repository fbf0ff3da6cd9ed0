#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "names.hpp"
#include "runbench/plugin/parsing.hpp"

namespace runbench::mindspeed {

/// Reads the slowest rank's milliseconds from a timer such as `evaluate ......: (17.5, 18.0)`.
inline std::optional<Number> pause_in(std::string_view line) {
  const std::size_t dots = line.find(" ....");
  if (dots == std::string_view::npos) return std::nullopt;
  const std::string_view name = line.substr(0, dots);
  if (!name.ends_with(" evaluate") && !scan::contains(name, " save-checkpoint"))
    return std::nullopt;
  std::string_view slowest = line.substr(line.find_last_of(",:") + 1);
  return scan::take_plain_number(slowest);
}

/// Adds up the evaluations and checkpoints between the records that follow the warm-up. The core
/// adds their time to the sustained speed.
///
/// The versions of Megatron that put a timestamp on each record stop the iteration's timer during
/// these pauses. Older versions count them as a part of the iteration.
class Pauses {
 public:
  void read_line(std::string_view line) {
    if (const std::optional<Number> pause = pause_in(line)) pending_ += pause->value;
  }

  /// Takes the line of a new record that covers this many iterations.
  void add_record(std::string_view line, std::int64_t iterations, bool is_warmup) {
    const double pause = std::exchange(pending_, 0);
    if (is_warmup) return;
    iterations_ += static_cast<double>(iterations);
    if (pause > 0 && scan::last_timestamp(line)) milliseconds_ += pause;
  }

  void report(Samples& out) const {
    if (milliseconds_ <= 0) return;
    out.describe({.name = kPauseTime,
                  .unit = "ms",
                  .better = Better::lower,
                  .summary = Summary::mean,
                  .detail = true});
    out.add(kPauseTime, {milliseconds_ / std::max(iterations_, 1.0)});
  }

 private:
  double pending_ = 0;  ///< The milliseconds of the pauses since the latest record.
  double milliseconds_ = 0;
  double iterations_ = 0;
};

}  // namespace runbench::mindspeed
