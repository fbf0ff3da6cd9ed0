// Puts jobs into Slurm's queue, and follows them there.
#pragma once

#include <chrono>
#include <condition_variable>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "launch/slurm/client.hpp"
#include "runbench/observer.hpp"

namespace runbench::slurm {

/// Submits one job exactly once. sbatch can fail after Slurm has accepted the job, so it is called
/// again only after a query has shown that the job is not in the queue.
class Submission {
 public:
  /// The client and the request must outlive this object. The rest is as for `Client::submit`.
  Submission(const Client& client, const SlurmRequest& request, std::string name,
             std::filesystem::path script, std::filesystem::path log)
      : client_(client),
        request_(request),
        name_(std::move(name)),
        script_(std::move(script)),
        log_(std::move(log)) {}

  /// Returns true once Slurm has accepted or refused the job. Until then, call it again later.
  bool advance();

  bool is_accepted() const { return !last_.job.id.empty(); }
  const Job& job() const { return last_.job; }
  const std::string& error() const { return last_.error; }
  /// Returns whether a call that failed may still have reached Slurm.
  bool may_have_arrived() const { return may_have_arrived_; }

 private:
  bool search_queue();

  const Client& client_;
  const SlurmRequest& request_;
  std::string name_;
  std::filesystem::path script_;
  std::filesystem::path log_;
  Client::SubmitResult last_;
  bool may_have_arrived_ = false;
};

/// Tracks the jobs of one session. Any number of threads may wait for them, and all share one query
/// to each cluster. Queries are 2 s apart at first, and up to 30 s apart while nothing changes.
class Queue {
 public:
  /// The observer is warned of failed queries, on any of those threads.
  Queue(const Client& client, Observer& observer) : client_(client), observer_(observer) {}

  void watch(const std::string& name, const Job& job);

  /// Waits for the next query, and returns what it says of the job. A job that Slurm has forgotten
  /// has no state, and one whose cluster did not answer keeps its last state. Returns nothing if it
  /// is stopped first.
  std::optional<Job> next(const std::string& name, const std::stop_token& stop);

  /// Cancels all the watched jobs, with one call to each cluster. Returns whether that worked.
  bool cancel_all() { return cancel(false); }
  /// Cancels the jobs that have not begun to run.
  void cancel_waiting() { cancel(true); }

 private:
  using Clock = std::chrono::steady_clock;
  struct Watched {
    Job entry;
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
