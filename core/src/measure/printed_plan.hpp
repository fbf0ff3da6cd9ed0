// Finds out from a counter such as `step 60/100` whether a job ended before its planned last step.
#pragma once

#include <fmt/format.h>
#include <re2/re2.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace runbench::measure {

/// A launched run without a closing line has this fact if its counter stopped below its total.
constexpr const char* kStoppedAtFact = "stopped_at";
/// Such a run has this fact if its counter or its own words show that it meant to end there.
constexpr const char* kMeantToEndFact = "meant_to_end";

class PrintedPlan {
 public:
  /// Takes the line of a training step. The last two such lines are enough.
  void add(std::string_view line) {
    static const RE2 step(R"((?i)(?:step|iter|iteration|batch|\|)[ :=\[]*(\d+) */ *(\d+))");
    static const RE2 epoch(R"((?i)\bepoch[ :=\[]*(\d+)(?: */ *(\d{1,9}))?)");
    Counter next;
    if (!RE2::PartialMatch(line, step, &next.count, &next.total)) next = {};
    if (next.count != latest_.count) before_ = std::exchange(latest_, next);
    is_bar_ = line.find("%|") != std::string_view::npos;
    std::int64_t count = 0;
    std::string total;
    epochs_.reset();
    if (RE2::PartialMatch(line, epoch, &count, &total))
      epochs_ = {count, total.empty() ? 0 : std::stoll(total)};
  }

  /// Returns a text such as `60 of 100 steps` if two records or two epochs are missing. One may be
  /// missing because the count began at 0. A bar's last drawing may lag by a tenth of the steps.
  std::optional<std::string> early_stop() const {
    if (epochs_ && epochs_->left() >= 2)
      return fmt::format("{} of {} epochs", epochs_->count, epochs_->total);
    const std::int64_t stride = latest_.count - before_.count;
    if (before_.total != latest_.total || stride <= 0 || latest_.left() / 2 < stride ||
        (is_bar_ && latest_.left() <= latest_.total / 10))
      return std::nullopt;
    return fmt::format("{} of {} steps", latest_.count, latest_.total);
  }

  /// Returns whether the last step was the last planned one, and no further epoch may be planned.
  bool is_carried_out() const {
    if (!epochs_) return latest_.is_at_total();
    return epochs_->is_at_total() && latest_.left() == 0;
  }

  bool is_bar() const { return is_bar_; }

 private:
  struct Counter {
    std::int64_t count = 0;
    std::int64_t total = 0;  ///< It is 0 if none is printed.

    std::int64_t left() const { return total - count; }
    bool is_at_total() const { return total > 0 && count == total; }
  };

  Counter before_;
  Counter latest_;
  std::optional<Counter> epochs_;
  bool is_bar_ = false;
};

}  // namespace runbench::measure
