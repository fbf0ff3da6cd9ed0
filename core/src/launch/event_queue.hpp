#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "runbench/observer.hpp"

namespace runbench::launch {

/// Lets any thread call an observer. The calls are made on the thread that created the queue.
class EventQueue final : public Observer {
 public:
  explicit EventQueue(Observer& observer) : observer_(observer) {}

  /// Queues a call for the owner's thread.
  void post(std::function<void()> call);
  /// Waits for a posted call and makes it. Only the owner's thread may call this.
  void deliver_next();

  void note(const std::string& message) override;
  void warning(const std::string& message) override;
  void run_started(const RunLabel& run) override;
  void run_queued(const RunLabel& run, const std::string& job_id) override;
  void run_progressed(const RunLabel& run, const RunProgress& progress) override;
  void run_finished(const RunLabel& run, const RunResult& result) override;

 private:
  void deliver(std::function<void()> call);

  Observer& observer_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::mutex mutex_;
  std::condition_variable is_not_empty_;
  std::deque<std::function<void()>> calls_;
};

}  // namespace runbench::launch
