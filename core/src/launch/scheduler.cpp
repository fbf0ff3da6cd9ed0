#include "launch/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <thread>

#include "devices/reservation.hpp"
#include "formats/credentials.hpp"
#include "formats/text.hpp"
#include "launch/aborted.hpp"
#include "launch/code/code_record.hpp"
#include "launch/code/provenance.hpp"
#include "launch/packer.hpp"
#include "launch/runner.hpp"
#include "measure/outcome.hpp"

namespace runbench::launch {
namespace {

using Slot = Runner::Slot;

/// Any other fault would only come back.
bool is_transient(const RunResult& result) {
  return result.failure && (result.failure->kind == FailureKind::collective ||
                            result.failure->kind == FailureKind::device);
}

bool needs_set_up(const Session& session, Runner& runner) {
  const Plan& plan = session.directory.sweep().plan.setup;
  if (plan.commands.empty() && plan.files.empty() && plan.hosts.empty()) return false;
  const auto earlier = runner.settled({});
  return !earlier || earlier->status != Status::ok;
}

bool run_set_up(const Session& session, Runner& runner) {
  const Plan& plan = session.directory.sweep().plan.setup;
  if (!plan.commands.empty())
    session.observer.note("setting up: " + formats::counted(plan.commands.size(), "command"));
  return runner.prepare({.stop = session.stop})().status == Status::ok;
}

std::vector<Slot> all_slots(const store::ResultDirectory& directory) {
  std::vector<Slot> slots;
  for (int repeat = 1; repeat <= directory.repeats(); ++repeat) {
    for (const PlannedCase& point : directory.sweep().plan.cases) slots.push_back({&point, repeat});
  }
  return slots;
}

/// Without packing, every run takes the whole pool, whatever part of it the job gets. Under Slurm,
/// it takes one of the places in the queue.
Packer packer_for(const std::vector<Slot>& slots, const Session& session, Runner& runner) {
  const std::size_t whole = session.policy.pack ? session.pool.ids.size() : 1;
  std::vector<std::vector<std::size_t>> earlier = runner.prerequisites().order(slots);
  std::vector<Packer::Demand> demands;
  for (const Slot& slot : slots) {
    const Plan& plan = slot.point->plan;
    const bool shares = session.policy.pack && plan.devices > 0 && !plan.picks_devices;
    demands.push_back({shares ? static_cast<std::size_t>(plan.devices) : whole, plan.locks,
                       std::move(earlier[demands.size()])});
  }
  return {runner.slurm() != nullptr ? runner.slurm()->capacity() : whole, std::move(demands)};
}

/// None under Slurm, which shares the devices out itself.
devices::DeviceNames devices_for(const std::vector<Slot>& slots, const Session& session) {
  devices::DeviceNames names;
  if (session.policy.slurm) return names;
  for (const Slot& slot : slots)
    names.merge(session.pool.reach_of(slot.point->plan, session.policy.pack));
  return names;
}

/// Gives each job a thread that waits for it. All else happens on the caller's thread.
class Dispatcher {
 public:
  Dispatcher(const Session& session, Runner& runner, std::vector<Slot> slots, int device_lock)
      : session_(session),
        runner_(runner),
        device_lock_(device_lock),
        slots_(std::move(slots)),
        packer_(packer_for(slots_, session, runner)) {}
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  ~Dispatcher() { stop_.request_stop(); }

  void run() {
    const std::stop_callback on_stop(session_.stop, [this] { stop_.request_stop(); });
    start_what_fits();
    if (session_.policy.detach) stop_.request_stop();
    while (!active_.empty()) runner_.events().deliver_next();
    if (fault_) std::rethrow_exception(fault_);
  }

 private:
  struct Active {
    Packer::Grant grant;
    Runner::Try attempt;
    std::future<RunResult> result;
    std::jthread thread;
  };

  bool may_start() const { return !is_halted_ && !stop_.stop_requested(); }

  void start_what_fits() {
    while (const auto grant = may_start() ? packer_.next() : std::nullopt) {
      const Slot& slot = slots_[grant->job];
      const RunLabel label{formats::without_credentials(slot.point->id), slot.repeat, ++started_,
                           slots_.size()};
      start(active_[grant->job] = {
                *grant, {slot, label, grant->first, {}, stop_.get_token(), device_lock_}});
    }
  }

  void start(Active& run) {
    std::packaged_task<RunResult()> task;
    try {
      task = std::packaged_task<RunResult()>(runner_.prepare(run.attempt));
    } catch (const std::runtime_error& fault) {
      return give_up(run, fault);
    }
    run.result = task.get_future();
    run.thread = std::jthread([this, job = run.grant.job, task = std::move(task)]() mutable {
      task();
      runner_.events().post([this, job] {
        finish(active_.at(job));
        start_what_fits();
      });
    });
  }

  void finish(Active& run) {
    run.thread.join();
    RunResult result;
    try {
      result = run.result.get();
    } catch (const std::runtime_error& fault) {
      return give_up(run, fault);
    }
    if (result.status == Status::pending) return release(run);
    session_.observer.run_finished(run.attempt.label, result);
    if (left_survivors(run.attempt.slot, result)) {
      session_.observer.warning(
          "no further run starts, since a process that cannot be killed may still hold a device");
      is_halted_ = true;
    }
    std::vector<std::string>& earlier = run.attempt.warnings;
    if (is_transient(result) && static_cast<int>(earlier.size()) < session_.policy.retries &&
        may_start()) {
      earlier.push_back(fmt::format("tried again after a {} fault, in {}",
                                    detail::name_of(result.failure->kind), result.directory));
      return start(run);
    }
    try {
      if (session_.policy.fail_fast && !is_halted_ && !passes(run.attempt.slot, result)) {
        is_halted_ = true;
        if (runner_.slurm() != nullptr) runner_.slurm()->cancel_waiting();
      }
    } catch (const std::runtime_error& fault) {
      return give_up(run, fault);
    }
    release(run);
  }

  /// From the handler of `fault`. Ending the neighbours would lose their work; Slurm's jobs need
  /// no waiting for, since they go on without runbench.
  void give_up(const Active& run, const std::runtime_error& fault) {
    release(run);
    is_halted_ = true;
    if (runner_.slurm() != nullptr) stop_.request_stop();
    if (fault_) return;
    fault_ = std::current_exception();
    if (active_.empty() || stop_.stop_requested()) return;
    session_.observer.warning(fmt::format("{}; waiting for {} under way, and starting no other",
                                          fault.what(), formats::counted(active_.size(), "run")));
  }

  void release(const Active& run) {
    const Packer::Grant grant = run.grant;
    packer_.release(grant);
    active_.erase(grant.job);
  }

  bool left_survivors(Slot slot, const RunResult& result) const {
    if (result.warnings.empty()) return false;
    return store::RunDirectory(session_.directory.root(), result.directory)
        .left_survivors(slot.point->plan);
  }

  bool passes(Slot slot, const RunResult& result) const {
    const bool can_judge = session_.fails_its_gates && slot.repeat == session_.directory.repeats();
    return result.status == Status::ok && !(can_judge && session_.fails_its_gates(*slot.point));
  }

  const Session& session_;
  Runner& runner_;
  int device_lock_;
  std::vector<Slot> slots_;
  Packer packer_;
  std::size_t started_ = 0;
  bool is_halted_ = false;
  std::exception_ptr fault_;  ///< The first.
  std::stop_source stop_;
  std::map<std::size_t, Active> active_;  ///< Last, so that its threads are joined first.
};

}  // namespace

std::vector<Slot> Scheduler::remaining(const std::vector<Slot>& slots) {
  std::vector<Slot> left;
  for (const Slot& slot : slots) {
    const auto result = runner_.settled(slot);
    if (!result || measure::was_interrupted(*result) || result->status == Status::skipped ||
        (session_.retry_failed && result->status != Status::ok))
      left.push_back(slot);
  }
  return left;
}

bool Scheduler::set_up(bool keeps_runs) {
  const bool is_needed = needs_set_up(session_, runner_);
  const bool is_set_up = !is_needed || run_set_up(session_, runner_);
  if (is_set_up && is_needed && !keeps_runs) outdate_other_code(session_, Occasion::after_set_up);
  if (is_set_up) record_code(session_.directory, session_.environment);
  // After the set-up, which may install packages. Under Slurm, the nodes record their own.
  if (!session_.policy.slurm) record_provenance(session_);
  return is_set_up;
}

bool Scheduler::adopt_changed_code() {
  const std::vector<std::string> changes = code_changes(session_.directory, session_.environment);
  if (changes.empty()) return true;
  if (std::filesystem::exists(session_.directory.root() / "runs")) {
    throw Aborted(
        "the code changed while the sweep waited for its devices: " + list_changes(changes),
        "restore it and resume, or run the suite again");
  }
  outdate_other_code(session_);
  return set_up();
}

void Scheduler::run(std::vector<Slot> slots) {
  if (const SlurmExecutor* slurm = runner_.slurm())
    std::stable_partition(slots.begin(), slots.end(),
                          [&](Slot slot) { return slurm->has_adopted(slot); });
  constexpr std::chrono::milliseconds kNoticeableWait(200);
  const auto asked = std::chrono::steady_clock::now();
  const auto lock =
      devices::reserve(devices_for(slots, session_), session_.observer, session_.stop);
  if (!lock) return;
  const bool has_waited = std::chrono::steady_clock::now() - asked > kNoticeableWait;
  if (has_waited && !adopt_changed_code()) return;
  Dispatcher(session_, runner_, std::move(slots), lock->get()).run();
}

void schedule(const Session& session) {
  Scheduler scheduler(session);
  std::vector<Slot> slots = scheduler.remaining(all_slots(session.directory));
  session.observer.note(fmt::format("{} to do in {}", formats::counted(slots.size(), "run"),
                                    session.directory.root().string()));
  if (!scheduler.set_up()) return;
  if (!session.directory.sweep().plan.setup.commands.empty())  // It may have outdated runs.
    slots = scheduler.remaining(all_slots(session.directory));
  const bool has_work = !slots.empty();
  scheduler.run(std::move(slots));
  if (session.policy.detach && has_work) {
    session.observer.note(
        "the jobs go on; to collect them, and submit any others: runbench resume " +
        session.directory.root().string());
  }
}

}  // namespace runbench::launch
