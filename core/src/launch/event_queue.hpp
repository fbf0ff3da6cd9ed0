#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "runbench/observer.hpp"

namespace runbench::launch {

/// Lets any thread speak to an observer that listens on one: the thread that made the events.
class EventQueue final : public Observer {
 public:
  explicit EventQueue(Observer& observer) : observer_(observer) {}

  /// Has the owner's thread call it, after whatever was posted before.
  void post(std::function<void()> call);
  /// On the owner's thread: waits for something posted, and calls it.
  void deliver_next();

  void note(const std::string& message) override;
  void warning(const std::string& message) override;
  void run_started(const RunLabel& run) override;
  void run_queued(const RunLabel& run, const std::string& job_id) override;
  void run_progressed(const RunLabel& run, const RunProgress& progress) override;

 private:
  void tell(std::function<void()> call);

  Observer& observer_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::mutex mutex_;
  std::condition_variable has_mail_;
  std::deque<std::function<void()>> mail_;
};

}  // namespace runbench::launch
