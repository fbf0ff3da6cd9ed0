#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "runbench/plugin/parsing/progress_bar.hpp"

namespace runbench::fms {

/// The Trainer prints its rates with three decimals.
constexpr double kRateRounding = 0.0005;

/// Counts and times the steps by the Trainer's progress bar, for a log without a usable closing
/// record.
///
/// The Trainer clears its bar to print a step's record, and then draws it again. That tells it from
/// the bars of evaluations and of other work.
class TrainingBar {
 public:
  /// Takes the part of a line that comes before any record.
  void read_line(std::string_view line) {
    constexpr std::size_t kMostBars = 100;
    const auto bar = scan::contains(line, "%|") ? scan::progress_bar_in(line) : std::nullopt;
    if (!bar || !bar->elapsed) return;
    if (std::exchange(follows_step_, false) && bar->total == latest_total_)
      training_total_ = bar->total;
    latest_total_ = bar->total;
    if (spans_.size() == kMostBars && !spans_.contains(bar->total)) return;
    Span& span = spans_[bar->total];
    if (bar->count == 0) span = {};
    span.latest_seconds = *bar->elapsed;
    if (bar->count <= span.last.count) return;
    span.last = {bar->count, *bar->elapsed};
    if (span.first.count == 0) span.first = span.last;
  }

  void add_step() { follows_step_ = true; }

  /// Returns the mean time of a step in milliseconds. It leaves out the bar's first advance, which
  /// holds the start-up and a resumed run's jump to its checkpoint. tqdm's own rate holds both.
  std::optional<double> step_time() const {
    constexpr double kFewestSeconds = 20;  // The bar shows whole seconds.
    const auto found = spans_.find(training_total_);
    if (found == spans_.end()) return std::nullopt;
    const auto& [first, last, latest_seconds] = found->second;
    if (last.seconds - first.seconds < kFewestSeconds) return std::nullopt;
    return 1000 * (last.seconds - first.seconds) / (last.count - first.count);
  }

  struct Steps {
    double planned = 0;
    double taken = 0;
  };

  /// Returns the steps of the bar whose total fits a closing record's rate and time. The bar may
  /// lag, and a copy from a terminal has few drawings. So the job stopped early only if the bar
  /// covers most of the run time, and the steps that it lacks would take twice the remaining time.
  std::optional<Steps> steps(double rate, double runtime) const {
    const Span* span = nullptr;
    double planned = 0;
    for (const auto& [total, other] : spans_) {
      const bool fits = std::abs(total / runtime - rate) <= 0.02 * rate + kRateRounding;
      if (!fits || (span != nullptr && span->latest_seconds >= other.latest_seconds)) continue;
      span = &other;
      planned = total;
    }
    if (span == nullptr || span->last.count <= span->first.count) return std::nullopt;
    const auto& [first, last, latest_seconds] = *span;
    const double least_pace = (last.seconds - first.seconds - 1) / (last.count - first.count);
    const double unseen = std::max(runtime - latest_seconds, 0.0);
    const bool has_stopped =
        unseen <= 1 + runtime / 5 && least_pace * (planned - last.count) > 2 * unseen;
    return Steps{planned, has_stopped ? last.count : planned};
  }

 private:
  struct Drawing {
    double count = 0;
    double seconds = 0;
  };
  struct Span {
    Drawing first;
    Drawing last;
    double latest_seconds = 0;  ///< The bar is drawn again after each record.
  };

  std::map<double, Span> spans_;  ///< The key is the bar's total.
  double latest_total_ = -1;
  double training_total_ = -1;
  bool follows_step_ = false;
};

}  // namespace runbench::fms
