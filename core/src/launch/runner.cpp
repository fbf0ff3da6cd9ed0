#include "launch/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "launch/command_script.hpp"
#include "launch/free_port.hpp"
#include "launch/local/job.hpp"
#include "store/excerpt.hpp"
#include "store/stored_document.hpp"

namespace runbench::launch {

Runner::Runner(const Session& session)
    : session_(session),
      events_(session.observer),
      secrets_(
          system::Secrets(session.environment).with(session.directory.sweep().config.document)),
      sampler_(session.pool, session.observer),
      prerequisites_(session.directory) {
  if (session.policy.slurm) slurm_.emplace(session, events_);
}

const Plan& Runner::plan_of(Slot slot) const {
  return slot.point != nullptr ? slot.point->plan : session_.directory.sweep().plan.setup;
}

/// A port that a neighbour was given is still free until that job gets round to binding it.
std::string Runner::port_for(std::size_t first_device) {
  int port = 0;
  do {
    port = free_port();
  } while (std::ranges::any_of(ports_, [&](const auto& given) { return given.second == port; }));
  ports_[first_device] = port;
  return std::to_string(port);
}

/// A run that was skipped before, for the same reason, needs no new directory.
std::function<RunResult()> Runner::prepare_skipped(const Try& attempt, const std::string& reason) {
  events_.run_started(attempt.label);
  const Plan& plan = plan_of(attempt.slot);
  std::optional<store::RunDirectory> directory = session_.directory.last_try(attempt.slot);
  if (!directory || directory->skip_reason() != reason) {
    directory = session_.directory.next_try(attempt.slot);
    directory->create_skipped(plan, reason);
  }
  return [this, &plan, directory = *directory] {
    return store::RunReader(directory, plan, session_.catalog).conclude();
  };
}

std::function<RunResult()> Runner::prepare_here(const Try& attempt, Facts facts) {
  const Plan& planned = plan_of(attempt.slot);
  const bool is_case = attempt.slot.point != nullptr;
  if (is_case) events_.run_started(attempt.label);
  // A set-up has no limits: a download or a build takes as long as it takes.
  const suite::Policy policy =
      is_case ? session_.policy : suite::Policy{.telemetry = false, .grace = session_.policy.grace};
  const store::RunDirectory directory = session_.directory.next_try(attempt.slot);
  Plan plan = planned;
  const system::Bindings bindings{
      .run_dir = directory.output(),
      .result_dir = directory.root(),
      .port = system::refers_to(plan, Word::Kind::port) ? port_for(attempt.first_device) : "",
      .devices = session_.pool.assign(plan, attempt.first_device),
      .facts = std::move(facts),
      .environment = &session_.environment};
  directory.create(planned, command_script(plan, directory, bindings), policy.pack);
  std::shared_ptr<system::Process> sampling =
      policy.telemetry ? sampler_.start(plan, bindings.devices, directory) : nullptr;

  return [=, this, plan = std::move(plan), sampling = std::move(sampling)]() mutable {
    store::RunReader reader(directory, plan, session_.catalog);
    ProgressFeed feed(attempt.label, directory, reader,
                      session_.pool.known() ? bindings.devices : "", session_, events_);
    execute_locally({plan,
                     directory,
                     bindings,
                     policy,
                     events_,
                     is_case ? &feed : nullptr,
                     {},
                     attempt.device_lock},
                    reader, attempt.stop);
    feed.finish();
    sampling.reset();
    return std::move(reader).conclude();
  };
}

std::function<RunResult()> Runner::prepare_any(const Try& attempt) {
  const Slot slot = attempt.slot;
  if (slot.point == nullptr) return prepare_here(attempt, {});
  if (slurm_ && slurm_->has_adopted(slot))
    return slurm_->pick_up(slot, attempt.label, attempt.stop);
  auto [reason_to_skip, facts] = prerequisites_.check(slot);
  if (reason_to_skip) return prepare_skipped(attempt, *reason_to_skip);
  return slurm_ ? slurm_->start(slot, attempt.label, std::move(facts), attempt.stop)
                : prepare_here(attempt, std::move(facts));
}

std::function<RunResult()> Runner::prepare(const Try& attempt) {
  return [this, slot = attempt.slot, earlier = attempt.warnings, rest = prepare_any(attempt)] {
    RunResult result = rest();
    result.warnings.insert(result.warnings.begin(), earlier.begin(), earlier.end());
    return result.status == Status::pending ? result : keep(slot, std::move(result));
  };
}

std::optional<RunResult> Runner::settled(Slot slot) {
  const std::optional<store::RunDirectory> directory = session_.directory.last_try(slot);
  if (!directory) return std::nullopt;
  try {
    if (auto stored = directory->stored()) return stored;
  } catch (const store::NewerFormat&) {
    throw;
  } catch (const Error&) {
    events_.warning(fmt::format("{}/result.json is damaged, so its run's logs are read again",
                                directory->path().string()));
  }
  if (slurm_ && slurm_->adopt(slot)) return std::nullopt;
  if (directory->is_in_use())
    events_.note("waiting for the job in " + directory->relative() + " to end");
  while (directory->is_in_use()) {
    if (session_.stop.stop_requested()) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  if (slurm_ && slot.point != nullptr) return keep(slot, slurm_->collect(slot));
  if (!directory->end_orphans(session_.policy.grace)) {
    events_.warning("a process of the job in " + directory->relative() +
                    " could not be ended, and may still hold a device");
  }
  return keep(slot, store::RunReader(*directory, plan_of(slot), session_.catalog).conclude());
}

/// Messages quote the log, where a job may have printed a secret.
RunResult Runner::keep(Slot slot, RunResult result) const {
  const system::Secrets secrets = store::secrets_in(plan_of(slot), secrets_);
  store::keep_excerpt(session_.directory.root(), result, secrets);
  result = secrets.redacted_run(std::move(result));
  store::RunDirectory(session_.directory.root(), result.directory).store(result);
  return result;
}

}  // namespace runbench::launch
