#include "launch/gate_watch.hpp"

#include <algorithm>
#include <utility>

namespace runbench::launch {

GateWatch::GateWatch(comparison::MarginPrecheck precheck, std::function<Comparison()> compare,
                     std::function<Clock::time_point()> now)
    : precheck_(std::move(precheck)),
      compare_(std::move(compare)),
      now_(std::move(now)),
      began_(now_()) {}

bool GateWatch::finds_regression(const CaseResult& ended) {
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

}  // namespace runbench::launch
