#pragma once

#include <cstddef>
#include <functional>
#include <mutex>

namespace runbench::system {

/// A task holds this lock from its start, so that tasks do their first steps one at a time and in
/// order.
class StartLock {
 public:
  /// Makes a lock that holds nothing, for a task that runs alone.
  StartLock() = default;
  explicit StartLock(std::mutex& mutex) : lock_(mutex) {}

  /// Lets the next task start.
  void release() { lock_ = {}; }

 private:
  std::unique_lock<std::mutex> lock_;
};

/// Starts `task(0, lock)`, `task(1, lock)` and so on in order, on one thread for each core but at
/// most eight. After a task throws, no more start, and the error of the lowest index is rethrown.
void in_parallel(std::size_t count, const std::function<void(std::size_t, StartLock&)>& task);

}  // namespace runbench::system
