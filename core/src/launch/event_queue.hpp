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
  void post(std::function<void()> call) {
    const std::lock_guard lock(mutex_);
    calls_.push_back(std::move(call));
    is_not_empty_.notify_one();
  }

  /// Waits for a posted call and makes it. Only the owner's thread may call this.
  void deliver_next() {
    std::unique_lock lock(mutex_);
    is_not_empty_.wait(lock, [&] { return !calls_.empty(); });
    const std::function<void()> call = std::move(calls_.front());
    calls_.pop_front();
    lock.unlock();
    call();
  }

  void note(const std::string& message) override { forward(&Observer::note, message); }
  void warning(const std::string& message) override { forward(&Observer::warning, message); }
  void run_started(const RunLabel& run) override { forward(&Observer::run_started, run); }
  void run_queued(const RunLabel& run, const std::string& job_id) override {
    forward(&Observer::run_queued, run, job_id);
  }
  void run_finished(const RunLabel& run, const RunResult& result) override {
    forward(&Observer::run_finished, run, result);
  }

  /// If the observer blocks, as on a paused terminal, progress is dropped so that it cannot pile
  /// up.
  void run_progressed(const RunLabel& run, const RunProgress& progress) override {
    constexpr std::size_t kLongestBacklog = 2000;
    if (const std::lock_guard lock(mutex_); calls_.size() > kLongestBacklog) return;
    forward(&Observer::run_progressed, run, progress);
  }

 private:
  void forward(auto event, const auto&... arguments) {
    if (std::this_thread::get_id() == owner_) return (observer_.*event)(arguments...);
    post([=, this] { (observer_.*event)(arguments...); });
  }

  Observer& observer_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::mutex mutex_;
  std::condition_variable is_not_empty_;
  std::deque<std::function<void()>> calls_;
};

}  // namespace runbench::launch
