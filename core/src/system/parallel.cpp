#include "system/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <future>
#include <thread>
#include <vector>

namespace runbench::system {

void in_parallel(std::size_t count, const std::function<void(std::size_t, StartLock&)>& task) {
  constexpr std::size_t kMostThreads = 8;  // Each thread holds a log's samples in memory.
  std::mutex start_mutex;
  std::size_t next = 0;
  std::atomic<bool> has_failed = false;
  std::vector<std::exception_ptr> errors(count);
  const auto work = [&] {
    while (true) {
      StartLock lock(start_mutex);
      if (next == count || has_failed) return;
      const std::size_t index = next++;
      try {
        task(index, lock);
      } catch (...) {
        errors[index] = std::current_exception();
        has_failed = true;
      }
    }
  };

  const std::size_t threads =
      std::min({count, std::size_t{std::thread::hardware_concurrency()}, kMostThreads});
  std::vector<std::future<void>> others;
  while (others.size() + 1 < threads)  // It is deferred if no thread can start.
    others.push_back(std::async(std::launch::async | std::launch::deferred, work));
  work();
  for (std::future<void>& other : others) other.get();
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace runbench::system
