#pragma once

#include <chrono>
#include <optional>

#include "launch/local/job.hpp"

namespace runbench::launch {

/// Tells when a trainer has taken `max_steps` steps, and records it in the run's directory.
class CapWatch {
 public:
  /// Create it when the trainer starts. The job must outlive it.
  explicit CapWatch(const Job& job) : job_(job) {}

  /// Returns how often to call `should_end`.
  std::chrono::milliseconds interval() const;
  /// Returns true once, when the job is to be ended.
  bool should_end();
  /// Call this after the trainer has ended. If it had reached the cap, this rewrites its exit
  /// record as a success at that step, and returns true.
  bool finish();

 private:
  using Clock = std::chrono::steady_clock;
  using ReachedCap = store::TrainerReader::ReachedCap;

  double elapsed() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  std::optional<ReachedCap> look(bool has_ended);
  void record(const ReachedCap& cap);

  const Job& job_;
  Clock::time_point start_ = Clock::now();
  double short_of_cap_at_ = 0;        ///< The last time at which the cap had not been reached.
  std::optional<double> reached_at_;  ///< The first time at which it had. Both are in seconds.
  std::optional<store::CapRecord> recorded_;
};

}  // namespace runbench::launch
