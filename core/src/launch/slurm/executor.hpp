#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "launch/session.hpp"
#include "launch/slurm/job_record.hpp"
#include "launch/slurm/queue.hpp"
#include "launch/slurm/submission.hpp"
#include "store/run_reader.hpp"

namespace runbench::launch {

/// Hands runs to Slurm, as jobs or as steps of the allocation that runbench is in. A node only runs
/// the commands; the result is worked out here, from the run's directory.
class SlurmExecutor {
 public:
  using Slot = store::ResultDirectory::Slot;
  using Wait = std::function<RunResult()>;

  /// The observer must be safe on any thread.
  SlurmExecutor(const Session& session, Observer& observer);
  SlurmExecutor(const SlurmExecutor&) = delete;
  SlurmExecutor& operator=(const SlurmExecutor&) = delete;
  ~SlurmExecutor();

  /// How many runs Slurm may have at once.
  std::size_t capacity() const;

  /// Submits a new try. The function that it returns waits for the result, on any thread. When the
  /// session is stopped, the job is cancelled; `stop` alone leaves it running, and gives `pending`.
  /// While Slurm takes no more, that function first waits its turn to submit.
  Wait start(Slot slot, const RunLabel& label, std::map<std::string, std::string> facts,
             const std::stop_token& stop);

  /// Takes over the job of an earlier session, if the slot's last try has one that has not ended.
  bool adopt(Slot slot);
  bool has_adopted(Slot slot) const { return adopted_.contains({slot.point, slot.repeat}); }
  /// As `start`, for such a slot.
  Wait pick_up(Slot slot, const RunLabel& label, const std::stop_token& stop);
  /// The result of a last try that `adopt` has turned down.
  RunResult collect(Slot slot);

  /// Gives up the runs that have not begun, whether Slurm has them yet or not.
  void cancel_waiting();

 private:
  struct Run {
    const PlannedCase& point;
    store::RunDirectory directory;
    slurm::JobRecord record;
  };

  struct Offer {
    Run run;
    slurm::Submission submission;
  };
  using Facts = std::map<std::string, std::string>;

  Run create(Slot slot, Facts facts) const;
  Run reopen(Slot slot) const;
  Offer offer_of(Run run) const;
  void watch(Run& run, const slurm::Job& job);
  bool submit(Offer& offer, const RunLabel& label);
  bool submit_patiently(Offer& offer, const RunLabel& label, const std::stop_token& stop);
  Wait hold_back(std::optional<Offer> put_off, Slot slot, const RunLabel& label, Facts facts,
                 const std::stop_token& stop);
  RunResult follow(const Run& run, const RunLabel& label, const std::stop_token& stop);
  RunResult run_step(const Run& run, const RunLabel& label, const std::stop_token& stop);
  store::RunReader reader_of(const Run& run) const;
  RunResult conclude(const Run& run, store::RunReader&& reader, const slurm::Job& job);
  void tell_once(const std::string& key, const std::string& message);

  const Session& session_;
  Observer& observer_;
  slurm::Client client_;
  slurm::Queue queue_;
  slurm::EarlierJobs earlier_jobs_;
  std::set<std::pair<const PlannedCase*, int>> adopted_;
  std::shared_future<void> backlog_;  ///< Ready once no run is held back any more.
  std::atomic<bool> is_halted_ = false;

  std::mutex mutex_;  ///< Guards what follows, and the result directory's provenance.
  std::set<std::string> told_;
};

}  // namespace runbench::launch
