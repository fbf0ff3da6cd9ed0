#pragma once

#include <cstddef>
#include <functional>
#include <mutex>

namespace runbench::system {

/// While a task has its turn, no other begins.
class Turn {
 public:
  /// For a task that is the only one.
  Turn() = default;
  explicit Turn(std::mutex& mutex) : lock_(mutex) {}

  /// From here on the task runs beside others.
  void pass() { lock_ = {}; }

 private:
  std::unique_lock<std::mutex> lock_;
};

/// Begins `task(0, turn)`, `task(1, turn)` and so on in order, on a thread for each core but no
/// more than eight. Once a task throws no more begin, and the error of the lowest is thrown again.
void in_parallel(std::size_t count, const std::function<void(std::size_t, Turn&)>& task);

}  // namespace runbench::system
