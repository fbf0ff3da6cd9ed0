#include "launch/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "launch/command_script.hpp"
#include "launch/free_port.hpp"
#include "launch/local_executor.hpp"
#include "store/excerpt.hpp"
#include "store/stored_document.hpp"

namespace runbench::launch {

Runner::Runner(const Sitting& sitting)
    : sitting_(sitting),
      mailbox_(sitting.observer),
      secrets_(system::Secrets(sitting.environment).with(sitting.directory.sweep().document)),
      sampler_(sitting.pool, sitting.observer),
      prerequisites_(sitting.directory) {
  if (sitting.policy.slurm) slurm_.emplace(sitting, mailbox_);
}

const Plan& Runner::plan_of(Slot slot) const {
  return slot.point != nullptr ? slot.point->plan : sitting_.directory.sweep().plan.setup;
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
  mailbox_.run_started(attempt.label);
  const Plan& plan = plan_of(attempt.slot);
  std::optional<store::RunDirectory> directory = sitting_.directory.last_try(attempt.slot);
  if (!directory || directory->skip_reason() != reason) {
    directory = sitting_.directory.next_try(attempt.slot);
    directory->create_skipped(plan, reason);
  }
  return [this, &plan, directory = *directory] {
    return store::RunReader(directory, plan, sitting_.catalog).conclude();
  };
}

std::function<RunResult()> Runner::prepare_here(const Try& attempt, Facts facts) {
  const Plan& planned = plan_of(attempt.slot);
  const bool is_case = attempt.slot.point != nullptr;
  if (is_case) mailbox_.run_started(attempt.label);
  // A set-up has no limits: a download or a build takes as long as it takes.
  const suite::Policy policy =
      is_case ? sitting_.policy : suite::Policy{.telemetry = false, .grace = sitting_.policy.grace};
  const store::RunDirectory directory = sitting_.directory.next_try(attempt.slot);
  Plan plan = planned;
  const system::Bindings bindings{
      .run_dir = directory.output(),
      .result_dir = directory.root(),
      .port = system::refers_to(plan, Word::Kind::port) ? port_for(attempt.first_device) : "",
      .devices = sitting_.pool.assign(plan, attempt.first_device),
      .facts = std::move(facts),
      .environment = &sitting_.environment};
  directory.create(planned, command_script(plan, directory, bindings), policy.pack);
  std::shared_ptr<system::Process> sampling =
      policy.telemetry ? sampler_.start(plan, bindings.devices, directory) : nullptr;

  return [=, this, plan = std::move(plan), sampling = std::move(sampling)]() mutable {
    store::RunReader reader(directory, plan, sitting_.catalog);
    ProgressFeed feed(attempt.label, directory, reader,
                      sitting_.pool.known() ? bindings.devices : "", sitting_, mailbox_);
    execute_locally({plan,
                     directory,
                     bindings,
                     policy,
                     mailbox_,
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
  const std::optional<store::RunDirectory> directory = sitting_.directory.last_try(slot);
  if (!directory) return std::nullopt;
  try {
    if (auto stored = directory->stored()) return stored;
  } catch (const store::NewerFormat&) {
    throw;
  } catch (const Error&) {
    mailbox_.warning(fmt::format("{}/result.json is damaged, so its run's logs are read again",
                                 directory->path().string()));
  }
  if (slurm_ && slurm_->adopt(slot)) return std::nullopt;
  if (directory->is_in_use())
    mailbox_.note("waiting for the job in " + directory->relative() + " to end");
  while (directory->is_in_use()) {
    if (sitting_.stop.stop_requested()) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  if (slurm_ && slot.point != nullptr) return keep(slot, slurm_->collect(slot));
  if (!directory->end_orphans(sitting_.policy.grace)) {
    mailbox_.warning("a process of the job in " + directory->relative() +
                     " could not be ended, and may still hold a device");
  }
  return keep(slot, store::RunReader(*directory, plan_of(slot), sitting_.catalog).conclude());
}

/// Messages quote the log, where a job may have printed a secret.
RunResult Runner::keep(Slot slot, RunResult result) const {
  const system::Secrets secrets = store::secrets_in(plan_of(slot), secrets_);
  store::keep_excerpt(sitting_.directory.root(), result, secrets);
  result = secrets.redacted_run(std::move(result));
  store::RunDirectory(sitting_.directory.root(), result.directory).store(result);
  return result;
}

}  // namespace runbench::launch
