#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "runbench/plugin/scanner.hpp"

namespace runbench::command {

/// Reads `epoch 2`, `Epoch: 2/10`, `Epoch [2/10]` and `"epoch": 2.0`.
inline std::optional<double> epoch_in(std::string_view line) {
  for (const char* key : {"epoch", "Epoch", "EPOCH", "Epoch [", "Epoch: [", "epoch ["}) {
    if (const std::optional<Number> number = scan::field(line, key))
      return std::floor(number->value);
  }
  return std::nullopt;
}

/// Returns whether the text after a step's number gives that number as the total, as in `40/40`.
inline bool is_total(std::int64_t step, std::string_view following) {
  return scan::take_mark(following, "/") && scan::as_step(scan::take_number(following)) == step;
}

/// A line's own step number, as in `step 7`, `iter=7` and `Step: 7/100`.
struct PrintedCount {
  double number = 0;
  bool reaches_total = false;
};

[[gnu::flatten]] inline std::optional<PrintedCount> count_in(std::string_view line) {
  if (!scan::contains(line, "tep") && !scan::contains(line, "ter")) return std::nullopt;
  for (const char* key :
       {"step", "Step", "global_step", "iter", "Iter", "iteration", "Iteration"}) {
    const std::optional<std::int64_t> number = scan::as_step(scan::field(line, key));
    if (!number) continue;
    const auto following = scan::contains(line, "/")
                               ? scan::after(*scan::after(line, key), std::to_string(*number))
                               : std::nullopt;
    return PrintedCount{static_cast<double>(*number), following && is_total(*number, *following)};
  }
  return std::nullopt;
}

/// Notices that a count goes back by more than a lagging rank explains.
class CountWatch {
 public:
  bool goes_back_to(double count) {
    if (!first_) first_ = latest_ = previous_ = count;
    if (count == latest_) return false;
    const bool goes_back = count < latest_ && (count <= *first_ || count < previous_);
    if (goes_back || count > latest_) previous_ = std::exchange(latest_, count);
    previous_ = std::min(previous_, latest_);
    return goes_back;
  }

 private:
  std::optional<double> first_;
  double previous_ = 0;
  double latest_ = 0;
};

/// Returns whether the line without its digits is that text.
inline bool has_wording(std::string_view line, std::string_view text) {
  for (const char c : line) {
    if (scan::is_digit(c)) continue;
    if (!text.starts_with(c)) return false;
    text.remove_prefix(1);
  }
  return text.empty();
}

/// Tells the start of an epoch from a restart of the job. The step count may go back at both, but
/// only a restart means that an error before it was a crash.
class EpochWatch {
 public:
  /// Takes every line, before its values are read.
  void read(std::string_view line) {
    if (!scan::contains(line, "poch") && !scan::contains(line, "POCH")) return;
    if (const std::optional<double> epoch = epoch_in(line)) epoch_ = epoch;
  }

  /// Notes that the line was a step, and whether it reached a printed total, as `40/40` does.
  void note_step(bool reaches_total) {
    if (!banner_) banner_ = "";
    epoch_of_step_ = epoch_;
    has_repeated_banner_ = false;
    has_reached_total_ = reaches_total;
  }

  /// Notes that the line was not a step.
  void note_message(std::string_view line) {
    if (std::ranges::none_of(line, [](char c) { return scan::is_word(c) && !scan::is_digit(c); }))
      return;
    if (banner_) {
      has_repeated_banner_ |= !banner_->empty() && has_wording(line, *banner_);
    } else {
      std::erase_if(banner_.emplace(epoch_ ? "" : line), scan::is_digit);
    }
  }

  /// Returns whether the lines since the last step show that a new epoch has begun.
  bool has_new_epoch() const {
    return !has_repeated_banner_ && (epoch_of_step_ ? epoch_ > epoch_of_step_ : has_reached_total_);
  }

 private:
  /// The first line of the log, which the job prints again if it restarts. Its digits are left out,
  /// because times and process ids change. It is empty if that line named an epoch or was a step.
  std::optional<std::string> banner_;
  std::optional<double> epoch_;
  std::optional<double> epoch_of_step_;
  bool has_repeated_banner_ = false;
  bool has_reached_total_ = false;
};

}  // namespace runbench::command
