#include "launch/slurm/queue.hpp"

#include <algorithm>

namespace runbench::slurm {
namespace {

constexpr std::chrono::seconds kShortestPause(2);
constexpr std::chrono::seconds kLongestPause(30);
constexpr std::chrono::milliseconds kPauseAfterCancelling(500);

}  // namespace

bool Submission::advance() {
  if (may_have_arrived_ && !search_queue()) return false;
  if (!is_accepted()) last_ = client_.submit(request_, name_, script_, log_);
  if (is_accepted()) return true;
  may_have_arrived_ |= last_.may_have_arrived;
  if (last_.may_have_arrived && !search_queue()) return false;
  return is_accepted() || !last_.is_temporary;
}

/// Returns false if a cluster that may have the job does not answer. After sbatch has refused the
/// job outright, the answer of any cluster is enough.
bool Submission::search_queue() {
  const Client::PartialListing listing = client_.list_available(client_.clusters());
  if (listing.jobs.contains(name_)) last_.job = listing.jobs.at(name_);
  return is_accepted() || !listing.error || (listing.any_answered && !last_.is_temporary);
}

void Queue::watch(const std::string& name, const Job& job) {
  const std::lock_guard lock(mutex_);
  jobs_[name] = {{.id = job.id, .state = "PENDING", .cluster = job.cluster}};
  last_change_ = Clock::now();
  if (const auto soon = last_change_ + kShortestPause; due_ > soon || due_ < last_change_)
    due_ = soon;
  changed_.notify_all();
}

std::optional<Job> Queue::next(const std::string& name, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const Watched& job = jobs_.at(name);
  for (const std::uint64_t seen = queries_; queries_ == seen && !job.is_over();) {
    if (stop.stop_requested()) return std::nullopt;
    if (const Clock::time_point due = due_; Clock::now() < due) {
      changed_.wait_until(lock, stop, due, [&] { return due_ != due; });
    } else {
      query();
    }
  }
  return job.entry;
}

/// The lock is held throughout. A job that was added meanwhile would be missing from the answer.
void Queue::query() {
  std::set<std::string> clusters;
  for (const auto& [name, job] : jobs_) {
    if (!job.is_over()) clusters.insert(job.entry.cluster);
  }
  for (const std::string& cluster : clusters) {
    const Client::PartialListing listing = client_.list_available(cluster);
    if (!listing.error) {
      update(cluster, listing.jobs);
      failing_clusters_.erase(cluster);
    } else if (failing_clusters_.insert(cluster).second) {
      observer_.warning(std::string(listing.error->what()) +
                        "; the jobs keep running, and runbench keeps asking");
    }
  }
  ++queries_;
  const Clock::time_point now = Clock::now();
  due_ =
      now + std::clamp<Clock::duration>((now - last_change_) / 10, kShortestPause, kLongestPause);
  changed_.notify_all();
}

void Queue::update(const std::string& cluster, const Listing& listing) {
  for (auto& [name, job] : jobs_) {
    if (job.is_over() || job.entry.cluster != cluster) continue;
    const Job entry = listing.contains(name) ? listing.at(name) : Job{};
    if (entry.state != job.entry.state) last_change_ = Clock::now();
    job.entry.state = entry.state;
    job.entry.reason = entry.reason;
  }
}

bool Queue::cancel(bool only_if_waiting) {
  const std::lock_guard lock(mutex_);
  // scancel cannot select them, because it treats a job on a sibling cluster as pending.
  if (only_if_waiting) query();
  std::vector<Job> chosen;
  for (auto& [name, job] : jobs_) {
    if (job.is_over() || job.was_cancelled || (only_if_waiting && !job.entry.is_waiting()))
      continue;
    chosen.push_back(job.entry);
    job.was_cancelled = !only_if_waiting;
  }
  if (chosen.empty()) return !cannot_cancel_;
  try {
    client_.cancel(chosen, only_if_waiting);
  } catch (const Error& error) {
    observer_.warning(std::string(error.what()) +
                      "; the jobs keep running, and 'resume' collects them");
    cannot_cancel_ |= !only_if_waiting;
  }
  last_change_ = Clock::now();
  due_ = last_change_ + kPauseAfterCancelling;
  changed_.notify_all();
  return !cannot_cancel_;
}

}  // namespace runbench::slurm
