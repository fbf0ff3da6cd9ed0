#include "launch/event_queue.hpp"

namespace runbench::launch {

void EventQueue::post(std::function<void()> call) {
  const std::lock_guard lock(mutex_);
  calls_.push_back(std::move(call));
  is_not_empty_.notify_one();
}

void EventQueue::deliver_next() {
  std::unique_lock lock(mutex_);
  is_not_empty_.wait(lock, [&] { return !calls_.empty(); });
  const std::function<void()> call = std::move(calls_.front());
  calls_.pop_front();
  lock.unlock();
  call();
}

void EventQueue::deliver(std::function<void()> call) {
  if (std::this_thread::get_id() == owner_) return call();
  post(std::move(call));
}

void EventQueue::note(const std::string& message) {
  deliver([this, message] { observer_.note(message); });
}

void EventQueue::warning(const std::string& message) {
  deliver([this, message] { observer_.warning(message); });
}

void EventQueue::run_started(const RunLabel& run) {
  deliver([this, run] { observer_.run_started(run); });
}

void EventQueue::run_queued(const RunLabel& run, const std::string& job_id) {
  deliver([this, run, job_id] { observer_.run_queued(run, job_id); });
}

/// If the observer blocks, as on a paused terminal, progress is dropped so that it cannot pile up.
void EventQueue::run_progressed(const RunLabel& run, const RunProgress& progress) {
  constexpr std::size_t kLongestBacklog = 2000;
  if (const std::lock_guard lock(mutex_); calls_.size() > kLongestBacklog) return;
  deliver([this, run, progress] { observer_.run_progressed(run, progress); });
}

void EventQueue::run_finished(const RunLabel& run, const RunResult& result) {
  deliver([this, run, result] { observer_.run_finished(run, result); });
}

}  // namespace runbench::launch
