#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "devices/pool.hpp"
#include "formats/files.hpp"
#include "runbench/observer.hpp"
#include "store/result_directory.hpp"
#include "suite/config.hpp"
#include "system/secrets.hpp"

namespace runbench::launch {

/// One repeat of one case. A slot without a case stands for the set-up.
using Slot = store::ResultDirectory::Slot;

/// What the scheduler and the executors of a session share. It outlives them.
struct Context {
  store::ResultDirectory directory;
  suite::Policy policy;
  devices::Pool pool;
  system::Environment environment;
  loader::Catalog& catalog;
  Observer& observer;  ///< Any thread may call it.
  std::stop_token stop;
  system::Secrets secrets = system::Secrets(environment).with(directory.sweep().config.document);

  const Plan& plan_of(Slot slot) const {
    return slot.point != nullptr ? slot.point->plan : directory.sweep().plan.setup;
  }
};

/// One try of a run.
struct Attempt {
  Slot slot;
  RunLabel label;
  std::stop_token stop;
  std::size_t first_device = 0;              ///< Where its share of the executor's capacity starts.
  int device_lock = -1;                      ///< The descriptor that `Executor::reserve` returned.
  std::map<std::string, std::string> facts;  ///< The facts of the run that this run follows.
};

/// Runs jobs in one kind of place. The scheduler decides when they start, and stores their results.
/// All functions are called on the scheduler's thread.
class Executor {
 public:
  /// Waits for a job and returns its result. It may be called on any thread. The status is
  /// `pending` if the job was never started, or is left running for a later session.
  using Wait = std::function<RunResult()>;

  virtual ~Executor() = default;

  /// Returns how many places there are. A run takes one place, or with `pack` one for each device.
  virtual std::size_t capacity() const = 0;

  /// Returns whether jobs keep running when runbench stops waiting for them.
  virtual bool can_detach() const { return false; }

  /// Is called after each set-up, which may have changed the software that the jobs will use.
  virtual void after_set_up() {}

  /// Waits until no other sweep uses the devices of these runs. They stay reserved while the
  /// descriptor is open. Returns nothing if the session was stopped first.
  virtual std::optional<formats::Descriptor> reserve(const std::vector<Slot>& /*slots*/) {
    return formats::Descriptor();
  }

  /// Creates a new try and starts its job. For a slot that was reattached, it starts nothing and
  /// returns a function that waits for the existing job.
  virtual Wait start(const Attempt& attempt) = 0;

  /// Takes over the job of the slot's last try, which an earlier session started. Returns false if
  /// that job has ended or cannot be taken over.
  virtual bool reattach(Slot /*slot*/) { return false; }

  /// Returns the result of a last try that has ended without a stored result.
  virtual RunResult collect(Slot slot) = 0;

  /// Cancels the jobs that have been started but are not running yet. Running jobs are cancelled
  /// through their stop tokens.
  virtual void cancel_queued() {}
};

/// Returns an executor that runs jobs from this machine. Without `pack` it runs one at a time,
/// because jobs that run side by side disturb each other's timings.
std::unique_ptr<Executor> make_local_executor(const Context& context);

/// Returns an executor that submits each run to Slurm as a job. Inside an allocation, it starts the
/// runs as steps instead. A node only runs the commands, and the executor computes the result from
/// the files in the run's directory.
///
/// A job is cancelled when the session is stopped. If only its attempt is stopped, the job keeps
/// running, and a later session can reattach to it.
std::unique_ptr<Executor> make_slurm_executor(const Context& context);

}  // namespace runbench::launch
