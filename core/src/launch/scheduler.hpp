#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "launch/code/code_watch.hpp"
#include "launch/executor.hpp"
#include "launch/ordering.hpp"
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

  /// Progress is dropped while the observer blocks, as on a paused terminal.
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

/// Decides which runs are still to do and when each one starts, and stores their results. It runs
/// as many at once as the executor has room for.
class Scheduler {
 public:
  /// Returns whether a case whose runs have all ended is worse than the baseline.
  using RegressionCheck = std::function<bool(const PlannedCase&)>;

  /// They are called before each try starts and after it has ended, unless they are empty. If one
  /// throws, no further run starts.
  struct RunHooks {
    std::function<void(Slot)> before;
    std::function<void(Slot, const RunResult&)> after;
  };

  /// What is checked after each run. The members may be empty.
  struct Checks {
    RegressionCheck has_regressed;
    CodeWatch* code = nullptr;
    RunHooks hooks;
  };

  /// The arguments must outlive the scheduler. `events` is the context's observer.
  Scheduler(const Context& context, Executor& executor, EventQueue& events)
      : context_(context), executor_(executor), events_(events) {}

  /// Returns the result of the slot's last try, if that try has ended. If an earlier runbench died
  /// before it stored the result, the logs are read, so a job that finished is not run again.
  std::optional<RunResult> recover(Slot slot);

  /// Returns the slots that never started, were interrupted or skipped, or still have a job.
  std::vector<Slot> remaining(std::vector<Slot> slots, bool retry_failed = false);

  /// Runs the set-up on the calling thread, and returns its result.
  RunResult run_set_up();

  /// Runs the slots in the given order. With `fail_fast`, it stops at a failure or a regression. If
  /// a run cannot be started or stored, the runs beside it finish before the error is thrown.
  /// Returns false if no further run may start, because the code changed or a process survived.
  bool run(std::vector<Slot> slots, const Prerequisites& prerequisites, int device_lock,
           const Checks& checks);

 private:
  class Batch;

  Executor::Wait skip(const Attempt& attempt, const std::string& reason);
  RunResult save(Slot slot, RunResult result) const;

  const Context& context_;
  Executor& executor_;
  EventQueue& events_;
  std::set<std::pair<const PlannedCase*, int>> reattached_;
};

}  // namespace runbench::launch
