#pragma once

#include <chrono>
#include <functional>
#include <set>
#include <string>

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
            std::function<Clock::time_point()> now = Clock::now);

  /// Returns whether this case has regressed, or a suspect that was left waiting has.
  bool finds_regression(const CaseResult& ended);

 private:
  comparison::MarginPrecheck precheck_;
  std::function<Comparison()> compare_;
  std::function<Clock::time_point()> now_;
  Clock::time_point began_;
  Clock::duration spent_{};
  std::set<std::string> suspects_;
};

}  // namespace runbench::launch
