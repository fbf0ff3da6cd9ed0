#include "launch/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <thread>

#include "formats/credentials.hpp"
#include "formats/text.hpp"
#include "measure/outcome.hpp"
#include "store/run_details.hpp"
#include "store/run_reader.hpp"
#include "store/stored_document.hpp"
#include "system/wait_until.hpp"

namespace runbench::launch {
namespace {

/// Only these failures are worth a retry. Any other failure would happen again.
bool is_transient(const RunResult& result) {
  return result.failure && (result.failure->kind == FailureKind::collective ||
                            result.failure->kind == FailureKind::device);
}

Packer packer_for(const std::vector<Slot>& slots, const Prerequisites& prerequisites,
                  std::size_t capacity, bool packs) {
  std::vector<std::vector<std::size_t>> earlier = prerequisites.order(slots);
  std::vector<Packer::Demand> demands;
  for (const Slot& slot : slots) {
    const Plan& plan = slot.point->plan;
    const bool can_share = plan.devices > 0 && !plan.picks_devices;
    const std::size_t devices = can_share ? static_cast<std::size_t>(plan.devices) : capacity;
    demands.push_back({packs ? devices : 1, plan.locks, std::move(earlier[demands.size()])});
  }
  return {capacity, std::move(demands)};
}

}  // namespace

/// One call of `run`. Each job gets a thread that waits for it and stores its result. Everything
/// else happens on the caller's thread.
class Scheduler::Batch {
 public:
  Batch(Scheduler& scheduler, const std::vector<Slot>& slots, const Prerequisites& prerequisites,
        int device_lock, const Checks& checks)
      : scheduler_(scheduler),
        slots_(slots),
        prerequisites_(prerequisites),
        device_lock_(device_lock),
        checks_(checks),
        packer_(packer_for(slots, prerequisites, executor_.capacity(), context_.policy.pack)) {}
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch() { stop_.request_stop(); }

  bool run() {
    const std::stop_callback on_stop(context_.stop, [this] { stop_.request_stop(); });
    start_what_fits();
    if (context_.policy.detach) stop_.request_stop();
    while (!active_.empty()) scheduler_.events_.deliver_next();
    if (first_error_) std::rethrow_exception(first_error_);
    return is_safe_;
  }

 private:
  struct ActiveRun {
    Packer::Grant grant;
    Attempt attempt;
    std::vector<std::string> warnings;  ///< There is one for each earlier try.
    std::future<RunResult> result;
    std::jthread thread;
  };

  bool may_start() const { return is_safe_ && !is_halted_ && !stop_.stop_requested(); }

  void start_what_fits() {
    while (const auto grant = may_start() ? packer_.next() : std::nullopt) {
      const Slot& slot = slots_[grant->job];
      const RunLabel label{formats::without_credentials(slot.point->id), slot.repeat, ++started_,
                           slots_.size()};
      active_[grant->job] = {*grant, {slot, label, stop_.get_token(), grant->first, device_lock_}};
      advance(&Batch::start, grant->job);
    }
  }

  /// Calls `start` or `finish`, which return whether the run is still active.
  void advance(bool (Batch::*step)(ActiveRun&), std::size_t job) {
    ActiveRun& run = active_.at(job);
    try {
      if ((this->*step)(run)) return;
    } catch (const std::runtime_error& error) {
      halt_after(error);
    }
    packer_.release(run.grant);
    active_.erase(job);
  }

  Executor::Wait start_or_skip(Attempt& attempt) {
    if (scheduler_.reattached_.erase({attempt.slot.point, attempt.slot.repeat}) == 0) {
      auto [reason_to_skip, facts] = prerequisites_.check(attempt.slot);
      if (reason_to_skip) return scheduler_.skip(attempt, *reason_to_skip);
      attempt.facts = std::move(facts);
      if (checks_.hooks.before) checks_.hooks.before(attempt.slot);
    }
    return executor_.start(attempt);
  }

  bool start(ActiveRun& run) {
    if (checks_.code != nullptr) checks_.code->run_started(run.attempt.slot);
    std::packaged_task<RunResult()> task([this, &run, wait = start_or_skip(run.attempt)] {
      RunResult result = wait();
      if (result.status == Status::pending) return result;
      result.warnings.insert(result.warnings.begin(), run.warnings.begin(), run.warnings.end());
      return scheduler_.save(run.attempt.slot, std::move(result));
    });
    run.result = task.get_future();
    run.thread = std::jthread([this, job = run.grant.job, task = std::move(task)]() mutable {
      task();
      scheduler_.events_.post([this, job] {
        advance(&Batch::finish, job);
        start_what_fits();
      });
    });
    return true;
  }

  bool finish(ActiveRun& run) {
    run.thread.join();
    RunResult result = run.result.get();
    if (result.status == Status::pending) return false;
    if (checks_.hooks.after) checks_.hooks.after(run.attempt.slot, result);
    if (checks_.code != nullptr) is_safe_ &= checks_.code->run_ended(run.attempt.slot, result);
    context_.observer.run_finished(run.attempt.label, result);
    if (left_survivors(run.attempt.slot, result)) {
      context_.observer.warning(
          "no further run starts, since a process that cannot be killed may still hold a device");
      is_safe_ = false;
    }
    if (is_transient(result) && std::ssize(run.warnings) < context_.policy.retries && may_start()) {
      run.warnings.push_back(fmt::format("tried again after a {} fault, in {}",
                                         detail::name_of(result.failure->kind), result.directory));
      return start(run);
    }
    if (context_.policy.fail_fast && !is_halted_ && !passes(run.attempt.slot, result)) {
      is_halted_ = true;
      executor_.cancel_queued();
    }
    return false;
  }

  /// Must be called from the handler of `error`. Ending the other runs would lose their work, so
  /// the batch waits for them, unless they can go on without runbench.
  void halt_after(const std::runtime_error& error) {
    is_halted_ = true;
    if (executor_.can_detach()) stop_.request_stop();
    if (first_error_) return;
    first_error_ = std::current_exception();
    if (active_.size() == 1 || stop_.stop_requested()) return;
    context_.observer.warning(fmt::format("{}; waiting for {} under way, and starting no other",
                                          error.what(),
                                          formats::counted(active_.size() - 1, "run")));
  }

  bool left_survivors(Slot slot, const RunResult& result) const {
    return !result.warnings.empty() &&
           store::RunDirectory(context_.directory.root(), result.directory)
               .left_survivors(slot.point->plan);
  }

  bool passes(Slot slot, const RunResult& result) const {
    const bool can_judge = checks_.has_regressed && slot.repeat == context_.directory.repeats();
    return result.status == Status::ok && !(can_judge && checks_.has_regressed(*slot.point));
  }

  Scheduler& scheduler_;
  const Context& context_ = scheduler_.context_;
  Executor& executor_ = scheduler_.executor_;
  const std::vector<Slot>& slots_;
  const Prerequisites& prerequisites_;
  int device_lock_;
  const Checks& checks_;
  Packer packer_;
  std::size_t started_ = 0;
  bool is_safe_ = true;     ///< Whether a further run could be trusted.
  bool is_halted_ = false;  ///< It is set by `fail_fast`, and after an error.
  std::exception_ptr first_error_;
  std::stop_source stop_;
  std::map<std::size_t, ActiveRun> active_;  ///< It is last, so that its threads are joined first.
};

bool Scheduler::run(std::vector<Slot> slots, const Prerequisites& prerequisites, int device_lock,
                    const Checks& checks) {
  // Reattached jobs already take up room, so they get their places first.
  std::stable_partition(slots.begin(), slots.end(), [&](Slot slot) {
    return reattached_.contains({slot.point, slot.repeat});
  });
  return Batch(*this, slots, prerequisites, device_lock, checks).run();
}

RunResult Scheduler::run_set_up() { return save({}, executor_.start({.stop = context_.stop})()); }

std::vector<Slot> Scheduler::remaining(std::vector<Slot> slots, bool retry_failed) {
  std::erase_if(slots, [&](Slot slot) {
    const auto result = recover(slot);
    if (!result || measure::was_interrupted(*result)) return false;
    return retry_failed ? result->status == Status::ok : result->status != Status::skipped;
  });
  return slots;
}

std::optional<RunResult> Scheduler::recover(Slot slot) {
  const std::optional<store::RunDirectory> directory = context_.directory.last_try(slot);
  if (!directory || reattached_.contains({slot.point, slot.repeat})) return std::nullopt;
  try {
    if (auto stored = directory->stored()) return stored;
  } catch (const store::NewerFormat&) {
    throw;
  } catch (const Error&) {
    context_.observer.warning(fmt::format(
        "{}/result.json is damaged, so its run's logs are read again", directory->path().string()));
  }
  if (executor_.reattach(slot)) {
    reattached_.emplace(slot.point, slot.repeat);
    return std::nullopt;
  }
  if (directory->is_in_use()) {
    context_.observer.note("waiting for the job in " + directory->relative() + " to end");
    system::wait_until([&] { return context_.stop.stop_requested() || !directory->is_in_use(); },
                       std::chrono::years(1));
    if (context_.stop.stop_requested()) return std::nullopt;
  }
  return save(slot, executor_.collect(slot));
}

/// A run that was skipped before for the same reason needs no new directory.
Executor::Wait Scheduler::skip(const Attempt& attempt, const std::string& reason) {
  context_.observer.run_started(attempt.label);
  const Plan& plan = attempt.slot.point->plan;
  std::optional<store::RunDirectory> directory = context_.directory.last_try(attempt.slot);
  if (!directory || directory->skip_reason() != reason) {
    directory = context_.directory.next_try(attempt.slot);
    directory->create_skipped(plan, reason);
  }
  return [this, &plan, directory = *directory] {
    return store::RunReader(directory, plan, context_.catalog).conclude();
  };
}

/// The result is redacted, because its messages quote the log, where a job may print a secret.
RunResult Scheduler::save(Slot slot, RunResult result) const {
  const system::Secrets secrets = store::secrets_in(context_.plan_of(slot), context_.secrets);
  store::keep_excerpt(context_.directory.root(), result, secrets);
  result = secrets.redacted_run(std::move(result));
  store::RunDirectory(context_.directory.root(), result.directory).store(result);
  return result;
}

}  // namespace runbench::launch
