#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "runbench/plugin/parsing/progress_bar.hpp"
#include "runbench/plugin/parsing/record.hpp"

namespace runbench::fms {

/// The Trainer prints its rates with three decimals.
constexpr double kRateRounding = 0.0005;

inline double value_of(const scan::Record& record, std::string_view name) {
  return record[name].value_or(Number()).value;
}

/// Returns the planned steps of the whole run, within the rounding of the closing record.
inline double total_steps(const scan::Record& closing) {
  return value_of(closing, "train_steps_per_second") * value_of(closing, "train_runtime");
}

/// Follows the Trainer's progress bar, which shows where a run began and ended, and how long its
/// steps took.
///
/// The Trainer clears its bar to print a step's record, and then draws it again. That tells it from
/// the bars of evaluations and of other work, even if the records are buffered and come later. So
/// does a total that fits the closing record.
class TrainingBar {
 public:
  /// The first drawing with a count above 0, of a bar that began before the first step's record.
  struct FirstAdvance {
    double count = 0;
    double seconds = 0;
    bool is_beyond_total = false;
  };

  /// Takes the part of a line that comes before any record.
  void read_line(std::string_view line) {
    constexpr std::size_t kMostBars = 100;
    const bool may_be_a_bar = scan::contains(line, "%|") || scan::contains(line, "it [");
    const auto bar = may_be_a_bar ? scan::progress_bar_in(line) : std::nullopt;
    if (!bar || !bar->elapsed) return;
    // tqdm leaves out the total once the count is beyond it.
    const double total = bar->total > 0 ? bar->total : bar->count - 1;
    if (!spans_.contains(total) && (bar->total == 0 || spans_.size() == kMostBars)) return;
    Span& span = spans_[total];
    note_advance(*bar, span);
    if (bar->total == 0) return;
    if (std::exchange(follows_step_, false) && total == latest_total_) training_total_ = total;
    latest_total_ = total;
    const bool is_untitled = scan::is_digit(scan::trimmed(line).front());
    if (is_untitled && bar->count == span.last.count && bar->count > 0 && bar->count < total)
      redrawn_total_ = total;
    if (bar->count == 0) span = {.advance = span.advance};
    span.latest_seconds = *bar->elapsed;
    if (bar->count <= span.last.count) return;
    span.last = {bar->count, *bar->elapsed,
                 scan::number_in(bar->rate, "it/s").value_or(Number()).value};
    if (span.first.count == 0) span.first = span.last;
  }

  void add_step() { follows_step_ = has_steps_ = true; }

  /// Prepares for another launch in the same log.
  void end_launch() {
    has_steps_ = false;
    for (auto& [total, span] : spans_) span.advance.reset();
  }

  std::optional<FirstAdvance> first_advance(const scan::Record& closing) const {
    const auto found = find(closing);
    if (found == spans_.end()) return std::nullopt;
    const std::optional<FirstAdvance>& advance = found->second.advance;
    return advance && advance->count > 0 ? advance : std::nullopt;
  }

  /// Returns the mean time of a step in milliseconds. It leaves out the bar's first advance, which
  /// holds the start-up and a resumed run's jump to its checkpoint. tqdm's own rate holds both.
  std::optional<double> step_time() const {
    constexpr double kFewestSeconds = 20;  // The bar shows whole seconds.
    const auto found =
        spans_.find(training_total_ < 0 && has_steps_ ? redrawn_total_ : training_total_);
    if (found == spans_.end()) return std::nullopt;
    const auto& [first, last, latest_seconds, advance] = found->second;
    const double seconds = last.seconds - first.seconds;
    const double steps = last.count - first.count;
    if (seconds >= kFewestSeconds) return 1000 * seconds / steps;
    // Over a shorter time tqdm's rate is more exact, if the whole seconds confirm it.
    constexpr double kFewestToConfirm = 10;
    const bool is_confirmed =
        seconds >= kFewestToConfirm && std::abs(steps - seconds * last.rate) <= last.rate;
    return is_confirmed ? std::optional(1000 / last.rate) : std::nullopt;
  }

  struct Steps {
    double planned = 0;
    double taken = 0;
    bool may_lack_steps = false;  ///< The bar is far from full, but its times show no stop.
  };

  /// Returns the steps of the bar whose total fits a closing record's rate and time. The bar may
  /// lag, and a copy from a terminal has few drawings. So the job stopped early only if the bar
  /// covers most of the run time, and the steps that it lacks would take twice the remaining time.
  std::optional<Steps> steps(const scan::Record& closing) const {
    const auto found = find(closing);
    if (found == spans_.end()) return std::nullopt;
    const double planned = found->first;
    const auto& [first, last, latest_seconds, advance] = found->second;
    if (last.count <= first.count) return std::nullopt;
    const double runtime = value_of(closing, "train_runtime");
    const double least_pace = (last.seconds - first.seconds - 1) / (last.count - first.count);
    const double unseen = std::max(runtime - latest_seconds, 0.0);
    const bool has_stopped =
        unseen <= 1 + runtime / 5 && least_pace * (planned - last.count) > 2 * unseen;
    if (has_stopped) return Steps{planned, last.count};
    return Steps{planned, planned, last.count < 0.9 * planned};
  }

 private:
  struct Drawing {
    double count = 0;
    double seconds = 0;
    double rate = 0;  ///< In steps a second.
  };
  struct Span {
    Drawing first;
    Drawing last;
    double latest_seconds = 0;  ///< The bar is drawn again after each record.
    std::optional<FirstAdvance> advance;
  };
  using Spans = std::map<double, Span>;  ///< The key is the bar's total.

  /// tqdm's rate gives the time of the first advance more exactly than its whole seconds do.
  void note_advance(const scan::ProgressBar& bar, Span& span) const {
    if (bar.count == 0) {
      if (!has_steps_) span.advance = FirstAdvance();
    } else if (span.advance && span.advance->count == 0) {
      const std::optional<Number> rate = scan::number_in(bar.rate, "it/s");
      span.advance = {bar.count, rate && rate->value > 0 ? bar.count / rate->value : 0,
                      bar.total == 0 || bar.count > bar.total};
    }
  }

  /// Returns the bar that ran longest, of those whose total fits the closing record.
  Spans::const_iterator find(const scan::Record& closing) const {
    const double planned = total_steps(closing);
    const double rounding = planned / 50 + kRateRounding * value_of(closing, "train_runtime");
    if (!(rounding > 0) || !std::isfinite(rounding)) return spans_.end();
    const auto end = spans_.upper_bound(planned + rounding);
    const auto longest =
        std::max_element(spans_.lower_bound(planned - rounding), end, [](auto& one, auto& other) {
          return one.second.latest_seconds < other.second.latest_seconds;
        });
    return longest == end ? spans_.end() : longest;
  }

  Spans spans_;
  double latest_total_ = -1;
  double training_total_ = -1;
  double redrawn_total_ = -1;
  bool follows_step_ = false;
  bool has_steps_ = false;  ///< The current launch has printed a step's record.
};

}  // namespace runbench::fms
