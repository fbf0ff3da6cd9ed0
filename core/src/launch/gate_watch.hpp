#pragma once

#include <chrono>
#include <functional>
#include <set>
#include <string>

#include "compare/margin_precheck.hpp"

namespace runbench::launch {

/// Tells `fail_fast` whether a case that has ended falls short of the baseline.
///
/// Only a comparison of the whole sweep can say that it does, which takes time in proportion to the
/// sweep. So none is made for a case within its margins, and those that find nothing get only a
/// share of the time. Past that share, a doubtful case waits for a later call.
class GateWatch {
 public:
  using Clock = std::chrono::steady_clock;

  /// `compare` judges all that has been stored so far.
  GateWatch(comparison::MarginPrecheck screen, std::function<Comparison()> compare,
            std::function<Clock::time_point()> now = Clock::now);

  /// Whether this case falls short, or one that was left waiting.
  bool finds_shortfall(const CaseResult& ended);

 private:
  comparison::MarginPrecheck screen_;
  std::function<Comparison()> compare_;
  std::function<Clock::time_point()> now_;
  Clock::time_point began_;
  Clock::duration spent_{};
  std::set<std::string> doubtful_;
};

}  // namespace runbench::launch
