#include "launch/event_queue.hpp"

namespace runbench::launch {

void EventQueue::post(std::function<void()> call) {
  const std::lock_guard lock(mutex_);
  mail_.push_back(std::move(call));
  has_mail_.notify_one();
}

void EventQueue::deliver_next() {
  std::unique_lock lock(mutex_);
  has_mail_.wait(lock, [&] { return !mail_.empty(); });
  const std::function<void()> call = std::move(mail_.front());
  mail_.pop_front();
  lock.unlock();
  call();
}

void EventQueue::tell(std::function<void()> call) {
  if (std::this_thread::get_id() == owner_) return call();
  post(std::move(call));
}

void EventQueue::note(const std::string& message) {
  tell([this, message] { observer_.note(message); });
}

void EventQueue::warning(const std::string& message) {
  tell([this, message] { observer_.warning(message); });
}

void EventQueue::run_started(const RunLabel& run) {
  tell([this, run] { observer_.run_started(run); });
}

void EventQueue::run_queued(const RunLabel& run, const std::string& job_id) {
  tell([this, run, job_id] { observer_.run_queued(run, job_id); });
}

/// An observer that blocks, as on a paused terminal, misses progress rather than letting it pile
/// up.
void EventQueue::run_progressed(const RunLabel& run, const RunProgress& progress) {
  constexpr std::size_t kLongestBacklog = 2000;
  if (const std::lock_guard lock(mutex_); mail_.size() > kLongestBacklog) return;
  tell([this, run, progress] { observer_.run_progressed(run, progress); });
}

}  // namespace runbench::launch
