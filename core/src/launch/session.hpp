// How `run`, `resume`, `ab`, `bisect` and `tune` begin their work. A new sweep is planned, passes
// `preflight`, gets its directory from `claim_directory`, and goes to `Session::start`. A stored
// sweep goes to `Session::resume`.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "launch/code/code_changes.hpp"
#include "launch/scheduler.hpp"
#include "runbench/run.hpp"
#include "store/directory_lock.hpp"
#include "suite/planner.hpp"

namespace runbench::launch {

/// Locks the directory that `config.out` names, or else a new directory with `default_name` in its
/// name. An earlier sweep stays in place if `config.reuse` is set. Otherwise runbench's earlier
/// results are moved aside, and so are other files for which `holds_other_results` returns true.
/// Throws if the directory holds anything else, or if Slurm still has jobs that write into it.
store::DirectoryLock claim_directory(
    const suite::Config& config, const std::string& default_name, Observer& observer,
    const std::function<bool(const std::filesystem::path&)>& holds_other_results = {});

/// One process's work in one result directory, which it keeps locked.
class Session {
 public:
  /// What the caller of the library provides.
  struct Caller {
    Registry& registry;
    Observer& observer;
    std::stop_token stop;
  };

  /// Stores a new sweep in the directory. The runs of an earlier sweep there are kept if their
  /// plans and their code are unchanged.
  /// `suite_as_run` is stored as the directory's suite file, unless it is null.
  static std::unique_ptr<Session> start(store::DirectoryLock lock, suite::Planned planned,
                                        const Caller& caller, const Value& suite_as_run = {},
                                        const std::optional<Results>& baseline = {});

  /// Opens a stored sweep, with the overrides of `ResumeOptions`. Throws if its runs could not
  /// start on this machine.
  static std::unique_ptr<Session> resume(const std::filesystem::path& directory,
                                         const Value& overrides, const Caller& caller);

  const store::ResultDirectory& directory() const { return context_.directory; }
  const suite::Policy& policy() const { return context_.policy; }
  const system::Environment& environment() const { return context_.environment; }
  const Prerequisites& prerequisites() const { return *prerequisites_; }

  /// Stores a sweep that adds cases to the present sweep, and returns whether it has another
  /// set-up. Slots that were obtained before become invalid.
  bool extend(suite::Sweep sweep);

  /// Returns the slots of the cases from `first_case` on. Each repeat goes through all the cases,
  /// so that a slow hour does not affect one case alone.
  std::vector<Slot> slots(std::size_t first_case = 0) const;

  /// See `Scheduler::remaining`.
  std::vector<Slot> remaining(std::vector<Slot> slots, bool retry_failed = false) {
    return scheduler_.remaining(std::move(slots), retry_failed);
  }

  /// Runs the set-up unless it has passed before, and records the code and the provenance. Returns
  /// whether it passed. If it changes the code, earlier runs are superseded unless `keeps_runs`.
  bool set_up(bool keeps_runs = false);
  std::optional<RunResult> set_up_result() { return set_up_scheduler_.recover({}); }

  void set_run_hooks(Scheduler::RunHooks hooks) { run_hooks_ = std::move(hooks); }

  /// Waits for the devices and runs the slots. Returns false if no further run should start.
  bool run(const std::vector<Slot>& slots, const Scheduler::RegressionCheck& has_regressed = {});

  /// Returns how the code differs from the code of the directory's runs.
  std::vector<std::string> code_changes(CheckPoint when = CheckPoint::before_run) const {
    return launch::code_changes(directory(), environment(), when);
  }

  /// Returns why new runs would not be comparable with the directory's runs, if they would not.
  struct Changes {
    std::vector<std::string> names;
    const char* subject = "the code";
  };
  Changes changes() const;

  /// Makes the runs so far count as not done because of these changes, and tells the user. It does
  /// nothing if there are no changes.
  void supersede_runs(const Changes& changes, bool keeps_set_up = false);

 private:
  Session(store::DirectoryLock lock, store::ResultDirectory directory, suite::Policy policy,
          devices::Pool pool, system::Environment environment, const Caller& caller);
  bool adopt_changed_code();
  bool run_watched(const std::vector<Slot>& slots, int device_lock,
                   const Scheduler::RegressionCheck& has_regressed);

  store::DirectoryLock lock_;
  EventQueue events_;
  Context context_;
  std::optional<Prerequisites> prerequisites_{std::in_place, context_.directory};
  std::unique_ptr<Executor> set_up_executor_ = make_local_executor(context_);
  std::unique_ptr<Executor> executor_;
  std::optional<CodeWatch> code_watch_;  ///< It watches the code of the latest set-up.
  Scheduler::RunHooks run_hooks_;
  Scheduler set_up_scheduler_{context_, *set_up_executor_, events_};
  Scheduler scheduler_{context_, *executor_, events_};
};

/// Throws the error that is being handled as `Aborted`. See `with_errors_as_aborted`.
[[noreturn]] void rethrow_as_aborted(const std::filesystem::path& root,
                                     const std::string& resume_command);

/// Calls `work`, which runs jobs in the locked directory `root`. An error then no longer means that
/// nothing was started, so it becomes `Aborted`, with `resume_command` and `root` in its hint.
template <class Work>
auto with_errors_as_aborted(const std::filesystem::path& root, Work work,
                            const std::string& resume_command = "runbench resume") {
  try {
    return work();
  } catch (const std::runtime_error&) {
    rethrow_as_aborted(root, resume_command);
  }
}

}  // namespace runbench::launch
