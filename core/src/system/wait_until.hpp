#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace runbench::system {

/// Polls `holds` until it returns true or `limit` has passed, and returns its last result. The
/// pause between calls doubles from 10 ms to 500 ms.
template <class Condition>
bool wait_until(Condition holds, std::chrono::seconds limit) {
  constexpr std::chrono::milliseconds kLongestPause(500);
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (std::chrono::milliseconds pause(10); !holds(); pause = std::min(2 * pause, kLongestPause)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace runbench::system
