#include "launch/scheduler.hpp"

#include <fmt/core.h>

#include <thread>

#include "formats/differences.hpp"
#include "formats/text.hpp"
#include "launch/command_script.hpp"
#include "launch/free_port.hpp"
#include "launch/local_executor.hpp"
#include "launch/provenance.hpp"
#include "measure/outcome.hpp"

namespace runbench::launch {
namespace {

/// Any other fault would only come back.
bool is_transient(const RunResult& result) {
  return result.failure && (result.failure->kind == FailureKind::collective ||
                            result.failure->kind == FailureKind::device);
}

/// Gives the plan the first devices of the pool, unless its commands choose their own.
std::string assign_devices(Plan& plan, const devices::Pool& pool) {
  std::vector<std::string> ids = pool.ids;
  if (plan.devices > 0) {
    for (int id = 0; !pool.known() && id < plan.devices; ++id) ids.push_back(std::to_string(id));
    ids.resize(plan.devices);
  }
  std::string list = formats::join(ids, ",");
  if (pool.chosen || (pool.known() && plan.devices > 0)) {
    for (Command& command : plan.commands) {
      command.env.emplace(pool.visibility_variable, list);
      command.env.insert(pool.numbering.begin(), pool.numbering.end());
    }
  }
  return list;
}

}  // namespace

void Scheduler::run() {
  const std::vector<Slot> slots = remaining();
  sitting_.observer.note(fmt::format("{} to do in {}", formats::counted(slots.size(), "run"),
                                     sitting_.directory.root().string()));
  if (slots.empty()) return;
  const bool is_set_up = set_up();
  record_provenance();  // After the set-up, which may install packages.
  if (!is_set_up) return;

  RunLabel label{.total = slots.size()};
  for (const Slot& slot : slots) {
    if (sitting_.stop.stop_requested()) return;
    label = {slot.point->id, slot.repeat, label.number + 1, label.total};
    if (run_with_retries(slot, label).status != Status::ok && sitting_.policy.fail_fast) return;
  }
}

/// The result of the slot's last try, if it had one. Where an earlier runbench died before it
/// stored that, the logs still tell it, so a job that finished is not run again.
std::optional<RunResult> Scheduler::settled(Slot slot, const Plan& plan) {
  const std::optional<store::RunDirectory> directory = sitting_.directory.last_try(slot);
  if (!directory) return std::nullopt;
  try {
    if (auto stored = directory->stored()) return stored;
  } catch (const Error& error) {
    sitting_.observer.warning(
        fmt::format("{}: {} Its logs are read again.", error.where().text(), error.what()));
  }
  if (directory->is_in_use(plan))
    sitting_.observer.note("waiting for the job in " + directory->relative() + " to end");
  while (directory->is_in_use(plan)) {
    if (sitting_.stop.stop_requested()) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return keep(*directory, store::RunReader(*directory, plan, sitting_.catalog).conclude());
}

std::vector<Scheduler::Slot> Scheduler::remaining() {
  std::vector<Slot> slots;
  for (int repeat = 1; repeat <= sitting_.directory.repeats(); ++repeat) {
    for (const PlannedCase& point : sitting_.directory.sweep().plan.cases) {
      const auto result = settled({&point, repeat}, point.plan);
      if (!result || measure::was_interrupted(*result) ||
          (sitting_.retry_failed && result->status != Status::ok)) {
        slots.push_back({&point, repeat});
      }
    }
  }
  return slots;
}

/// The limits of a run do not apply: a download or a build takes as long as it takes.
bool Scheduler::set_up() {
  const Plan& plan = sitting_.directory.sweep().plan.setup;
  if (plan.commands.empty() && plan.files.empty()) return true;
  if (const auto earlier = settled({}, plan); earlier && earlier->status == Status::ok) return true;
  if (!plan.commands.empty())
    sitting_.observer.note("setting up: " + formats::counted(plan.commands.size(), "command"));
  return execute({}, plan, {.telemetry = false, .grace = sitting_.policy.grace}, {}).status ==
         Status::ok;
}

void Scheduler::record_provenance() {
  const store::ResultDirectory& directory = sitting_.directory;
  const system::Bindings bindings{.run_dir = directory.root(),
                                  .result_dir = directory.root(),
                                  .environment = &sitting_.environment};
  const Value now = collect_provenance(directory.sweep().plan, bindings);
  const Value first = directory.provenance();
  directory.add_provenance(now);
  if (first.is_null()) return;
  std::vector<std::string> changed;
  for (const Difference& difference : formats::differences(first, now)) {
    if (difference.name != "started") changed.push_back(difference.name);
  }
  if (!changed.empty())
    sitting_.observer.warning("these have changed since the sweep began: " +
                              formats::join(changed, ", "));
}

RunResult Scheduler::run_with_retries(Slot slot, const RunLabel& label) {
  std::vector<std::string> earlier;
  while (true) {
    sitting_.observer.run_started(label);
    RunResult result = execute(slot, slot.point->plan, sitting_.policy, earlier);
    sitting_.observer.run_finished(label, result);
    const bool may_retry = static_cast<int>(earlier.size()) < sitting_.policy.retries &&
                           !sitting_.stop.stop_requested();
    if (!may_retry || !is_transient(result)) return result;
    earlier.push_back(fmt::format("tried again after a {} fault, in {}",
                                  detail::name_of(result.failure->kind), result.directory));
  }
}

RunResult Scheduler::execute(Slot slot, const Plan& planned, const suite::Policy& policy,
                             const std::vector<std::string>& warnings) {
  const store::RunDirectory directory = sitting_.directory.next_try(slot);
  Plan plan = planned;
  const system::Bindings bindings{
      .run_dir = directory.output(),
      .result_dir = directory.root(),
      .port = system::refers_to(plan, Word::Kind::port) ? std::to_string(free_port()) : "",
      .devices = assign_devices(plan, sitting_.pool),
      .environment = &sitting_.environment};
  directory.create(planned, command_script(plan, directory, bindings));
  store::RunReader reader(directory, plan, sitting_.catalog);
  {
    const auto sampling = policy.telemetry ? sampler_.start(bindings.devices, directory) : nullptr;
    execute_locally({plan, directory, bindings, policy}, reader, sitting_.stop);
  }
  RunResult result = std::move(reader).conclude();
  result.warnings.insert(result.warnings.begin(), warnings.begin(), warnings.end());
  return keep(directory, std::move(result));
}

/// Messages quote the log, where a job may have printed a secret.
RunResult Scheduler::keep(const store::RunDirectory& directory, RunResult result) const {
  for (std::string& warning : result.warnings) warning = secrets_.redacted(warning);
  if (result.failure) {
    result.failure->message = secrets_.redacted(result.failure->message);
    result.failure->hint = secrets_.redacted(result.failure->hint);
  }
  directory.store(result);
  return result;
}

}  // namespace runbench::launch
