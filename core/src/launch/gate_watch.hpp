#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <set>
#include <string>
#include <utility>

#include "compare/margin_precheck.hpp"

namespace runbench::launch {

/// Tells `fail_fast` whether a case that has ended is worse than the baseline.
///
/// Only a comparison of the whole sweep can decide that, and its cost grows with the sweep. So no
/// comparison is made for a case within its margins. Comparisons get at most a tenth of the sweep's
/// time, and after that a suspect case waits for a later call.
class GateWatch {
 public:
  using Clock = std::chrono::steady_clock;

  /// `compare` judges all that has been stored so far.
  GateWatch(comparison::MarginPrecheck precheck, std::function<Comparison()> compare,
            std::function<Clock::time_point()> now = Clock::now)
      : precheck_(std::move(precheck)),
        compare_(std::move(compare)),
        now_(std::move(now)),
        began_(now_()) {}

  /// Returns whether this case has regressed, or a suspect that was left waiting has.
  bool finds_regression(const CaseResult& ended) {
    constexpr std::chrono::seconds kAlwaysAllowed(2);
    constexpr int kPartOfTheSweep = 10;
    if (precheck_.may_fall_short(ended)) suspects_.insert(ended.id);
    const Clock::time_point start = now_();
    if (suspects_.empty() || spent_ > kAlwaysAllowed + (start - began_) / kPartOfTheSweep)
      return false;

    const std::set<std::string> judged_now = std::exchange(suspects_, {});
    const bool found = std::ranges::any_of(compare_().cases, [&](const CaseComparison& judged) {
      return (judged.verdict == Verdict::worse || judged.verdict == Verdict::missing) &&
             judged_now.contains(judged.id);
    });
    spent_ += now_() - start;
    return found;
  }

 private:
  comparison::MarginPrecheck precheck_;
  std::function<Comparison()> compare_;
  std::function<Clock::time_point()> now_;
  Clock::time_point began_;
  Clock::duration spent_{};
  std::set<std::string> suspects_;
};

}  // namespace runbench::launch
