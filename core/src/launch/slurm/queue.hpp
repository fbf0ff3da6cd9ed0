#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>

#include "launch/slurm/client.hpp"
#include "runbench/observer.hpp"

namespace runbench::slurm {

/// The jobs of one session. Any number of threads may wait for news of them, and all share one
/// query to each cluster: every 2 s at first, and up to every 30 s while nothing changes.
class Queue {
 public:
  /// The observer hears of failed queries, on any of those threads.
  Queue(const Client& client, Observer& observer) : client_(client), observer_(observer) {}

  void watch(const std::string& name, const Entry& job);

  /// Waits for the next query, and returns what it says of the job. A job that Slurm has forgotten
  /// has no state, and one whose cluster did not answer keeps its last state. Returns nothing if it
  /// is stopped first.
  std::optional<Entry> next(const std::string& name, const std::stop_token& stop);

  /// Cancels all the watched jobs, with one call to each cluster. False if Slurm could not be told.
  bool cancel_all();
  /// The same for those that have not begun to run.
  void cancel_waiting();

 private:
  using Clock = std::chrono::steady_clock;
  struct Watched {
    Entry entry;
    bool was_cancelled = false;
    bool is_over() const { return entry.state.empty() || entry.has_ended(); }
  };

  void query();
  void update(const std::string& cluster, const Listing& listing);
  bool cancel(bool only_if_waiting);

  const Client& client_;
  Observer& observer_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<std::string, Watched> jobs_;
  std::uint64_t queries_ = 0;
  Clock::time_point due_;
  Clock::time_point last_change_;
  std::set<std::string> failing_clusters_;
  bool cannot_cancel_ = false;
};

}  // namespace runbench::slurm
