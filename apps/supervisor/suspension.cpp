#include "suspension.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace runbench::supervisor {

void SuspensionWatch::watch(std::vector<Process> tree) {
  constexpr std::size_t kMostWatched = 8;  // `check` must stay cheap.
  constexpr double kHelpersShare = 0.1;
  constexpr double kStartUpSeconds = 0.1;
  double busiest = 0;
  for (const Process& process : tree) busiest = std::max(busiest, process.cpu_seconds);
  std::erase_if(tree, [&](const Process& process) {
    return process.cpu_seconds + kStartUpSeconds < busiest * kHelpersShare;
  });
  std::ranges::sort(tree, std::greater{}, [](const Process& process) {
    return std::pair(process.is_stopped, process.cpu_seconds);
  });
  tree.resize(std::min(tree.size(), kMostWatched));
  watched_ = std::move(tree);
}

void SuspensionWatch::check() {
  if (std::ranges::any_of(watched_, is_stopped_now)) {
    if (!since_) since_ = now_seconds();
  } else if (since_) {
    ended_seconds_ += present_seconds();
    since_.reset();
    has_resumed_ = true;
  }
}

void SuspensionWatch::add_frozen(double seconds) {
  if (seconds <= 0) return;
  ended_seconds_ += seconds;
  if (since_) *since_ += seconds;
  has_resumed_ = true;
}

bool SuspensionWatch::was_suspended() {
  return std::exchange(has_resumed_, false) || since_.has_value();
}

}  // namespace runbench::supervisor
