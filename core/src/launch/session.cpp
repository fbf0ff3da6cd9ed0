#include "launch/session.hpp"

#include <fmt/format.h>

#include <chrono>

#include "formats/text.hpp"
#include "launch/code/editable_installs.hpp"
#include "launch/code/variables.hpp"
#include "launch/preflight.hpp"
#include "launch/provenance/provenance.hpp"
#include "launch/slurm/job_record.hpp"
#include "store/stored_document.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;

store::DirectoryLock claim_directory(
    const suite::Config& config, const std::string& default_name, Observer& observer,
    const std::function<bool(const fs::path&)>& holds_other_results) {
  if (!config.out) return store::claim_default(default_name);
  const auto keeps_results = [&] {
    slurm::check_has_no_jobs(*config.out);
    return config.reuse && store::ResultDirectory::is_one(*config.out);
  };
  return store::claim(
      *config.out, [&] { return holds_other_results && holds_other_results(*config.out); },
      keeps_results, observer);
}

Session::Session(store::DirectoryLock lock, store::ResultDirectory directory, suite::Policy policy,
                 devices::Pool pool, system::Environment environment, const Caller& caller)
    : lock_(std::move(lock)),
      events_(caller.observer),
      context_{std::move(directory),
               std::move(policy),
               std::move(pool),
               std::move(environment),
               loader::catalog_of(caller.registry),
               events_,
               caller.stop},
      executor_(context_.policy.slurm ? make_slurm_executor(context_)
                                      : make_local_executor(context_)) {
  if (const auto shortage = shortage_of_space(lock_.directory)) events_.warning(shortage->what());
}

std::unique_ptr<Session> Session::start(store::DirectoryLock lock, suite::Planned planned,
                                        const Caller& caller, const Value& suite_as_run,
                                        const std::optional<Results>& baseline) {
  auto directory =
      store::ResultDirectory::create(lock.directory, std::move(planned.sweep), baseline);
  if (!suite_as_run.is_null())
    store::write_suite_file(lock.directory, suite_as_run, planned.environment);
  std::unique_ptr<Session> session(new Session(std::move(lock), std::move(directory),
                                               planned.config.policy, std::move(planned.pool),
                                               std::move(planned.environment), caller));
  session->supersede_runs(session->changes());
  // `resume` leaves these out, because it would have to refuse a job that wrote such a file itself.
  session->supersede_runs({possible_edits(session->directory()), "the data"});
  return session;
}

std::unique_ptr<Session> Session::resume(const fs::path& directory, const Value& overrides,
                                         const Caller& caller) {
  auto stored = store::ResultDirectory::open(directory);
  store::DirectoryLock lock = store::lock_existing(directory);
  const suite::Sweep& sweep = stored.sweep();
  const suite::Policy policy = suite::resumed_config(sweep.config, overrides).policy;
  devices::Pool pool = suite::pool_for(policy, sweep.accelerator);
  system::Environment environment = system::current_environment();
  stored.load_parsers(loader::catalog_of(caller.registry));
  // Slurm is not asked, because finished jobs can be collected while it accepts no new ones.
  suite::check_devices(sweep.plan.cases, pool);
  check_pool(sweep, policy, pool, caller.observer);
  check_inputs(sweep, environment);
  return std::unique_ptr<Session>(new Session(std::move(lock), std::move(stored), policy,
                                              std::move(pool), std::move(environment), caller));
}

/// Only `create` supersedes the earlier set-up. It also keeps a copy of the earlier sweep, which is
/// not worth having if just the cases differ.
bool Session::extend(suite::Sweep sweep) {
  const fs::path& root = lock_.directory;
  const bool has_new_set_up =
      detail::encode(sweep.plan.setup) != detail::encode(directory().sweep().plan.setup);
  if (has_new_set_up) {
    context_.directory = store::ResultDirectory::create(root, std::move(sweep), {});
  } else {
    formats::write_atomically(root / store::kSweepFile, store::json_with_commands(sweep),
                              formats::Durability::machine);
    context_.directory = store::ResultDirectory::open(root);
  }
  prerequisites_.emplace(context_.directory);
  return has_new_set_up;
}

std::vector<Slot> Session::slots(std::size_t first_case) const {
  const std::vector<PlannedCase>& cases = directory().sweep().plan.cases;
  std::vector<Slot> slots;
  for (int repeat = 1; repeat <= directory().repeats(); ++repeat) {
    for (std::size_t i = first_case; i < cases.size(); ++i) slots.push_back({&cases[i], repeat});
  }
  return slots;
}

bool Session::set_up(bool keeps_runs) {
  const Plan& plan = directory().sweep().plan.setup;
  const bool has_set_up = !plan.commands.empty() || !plan.files.empty() || !plan.hosts.empty();
  bool has_passed = !has_set_up || set_up_result().value_or(RunResult()).status == Status::ok;
  if (!has_passed) {
    if (!plan.commands.empty())
      events_.note("setting up: " + formats::counted(plan.commands.size(), "command"));
    has_passed = set_up_scheduler_.run_set_up().status == Status::ok;
    for (const std::string& site : redirect_editable_installs(directory(), environment()))
      events_.note(fmt::format("the editable install in '{}' now leads to your checkout", site));
    if (has_passed && !keeps_runs)
      supersede_runs({code_changes(CheckPoint::after_set_up)}, /*keeps_set_up=*/true);
  }
  if (has_passed) record_code(directory(), environment());
  code_watch_.reset();
  executor_->after_set_up();
  return has_passed;
}

bool Session::run(const std::vector<Slot>& slots, const Scheduler::RegressionCheck& has_regressed) {
  constexpr std::chrono::milliseconds kNoticeableWait(200);
  const auto asked = std::chrono::steady_clock::now();
  const std::optional<formats::Descriptor> device_lock = executor_->reserve(slots);
  const bool has_waited = std::chrono::steady_clock::now() - asked > kNoticeableWait;
  if (!device_lock || (has_waited && !adopt_changed_code())) return false;
  if (run_watched(slots, device_lock->get(), has_regressed)) return true;

  // The first run may have refreshed a build or a cache, which looks just like an edit. If no run
  // is lost by it, the sweep therefore starts again, once, with the code as it is now.
  const bool is_whole_sweep =
      !directory().sweep().open_ended && slots.size() == this->slots().size();
  if (!is_whole_sweep || !code_watch_ || !code_watch_->may_be_first_runs_output() ||
      context_.stop.stop_requested())
    return false;
  supersede_runs({code_watch_->changes()}, /*keeps_set_up=*/true);
  return set_up() && run_watched(slots, device_lock->get(), has_regressed);
}

/// A job that can run detached may be collected long after it ended, so a change that is seen then
/// says nothing about it. Such a job checks the code itself, when it starts and when it ends.
bool Session::run_watched(const std::vector<Slot>& slots, int device_lock,
                          const Scheduler::RegressionCheck& has_regressed) {
  if (!code_watch_ && !executor_->can_detach()) code_watch_.emplace(directory(), environment());
  const Scheduler::Checks checks{has_regressed, code_watch_ ? &*code_watch_ : nullptr, run_hooks_};
  return scheduler_.run(slots, prerequisites(), device_lock, checks);
}

/// The user may edit the code while the sweep waits for its devices. Before the first run, this
/// repeats the set-up for the new code and returns whether it passed. After a run, it throws.
bool Session::adopt_changed_code() {
  const std::vector<std::string> changes = code_changes();
  if (changes.empty()) return true;
  if (fs::exists(directory().root() / "runs")) {
    throw Aborted(
        "the code changed while the sweep waited for its devices: " + list_changes(changes),
        kChangedCodeHint);
  }
  supersede_runs({changes});
  return set_up();
}

/// Under Slurm, this machine runs no job. A directory without a record of its code is from release
/// 0.1, which let a sweep continue on any machine.
Session::Changes Session::changes() const {
  std::vector<std::string> in_code = code_changes(CheckPoint::later_call);
  if (!in_code.empty() || !fs::exists(directory().code_file())) return {std::move(in_code)};
  std::vector<std::string> names = changed_variables(directory(), environment());
  if (names.empty() && !context_.policy.slurm)
    names = changed_conditions(directory(), environment(), *context_.pool.vendor);
  return {std::move(names), "the environment"};
}

void Session::supersede_runs(const Changes& changes, bool keeps_set_up) {
  if (changes.names.empty()) return;
  events_.note(fmt::format("no earlier run is kept, since {} has changed: {}", changes.subject,
                           list_changes(changes.names)));
  if (!keeps_set_up) directory().supersede_set_up();
  directory().supersede_all_runs();
}

void rethrow_as_aborted(const fs::path& root, const std::string& resume_command) {
  try {
    throw;
  } catch (const Aborted&) {
    throw;
  } catch (const store::NewerFormat&) {
    throw;  // Stored runs are read before any job starts.
  } catch (const std::runtime_error& cause) {
    if (store::has_lost_its_lock(root)) {
      throw Aborted(
          "'" + root.string() + "' was moved or deleted while in use",
          "if it was moved, its finished runs are kept; to continue: " + resume_command + " DIR");
    }
    const auto* error = dynamic_cast<const Error*>(&cause);
    throw Aborted(error != nullptr ? error->where() : Location(), cause.what(),
                  "the finished runs are kept; after you fix the problem: " + resume_command + ' ' +
                      root.string());
  }
}

}  // namespace runbench::launch
