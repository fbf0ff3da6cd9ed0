#include "launch/executor.hpp"

#include <algorithm>
#include <map>

#include "devices/reservation.hpp"
#include "launch/local/job.hpp"
#include "launch/monitors.hpp"
#include "launch/probe/attach.hpp"
#include "launch/provenance/provenance.hpp"

namespace runbench::launch {
namespace {

class LocalExecutor final : public Executor {
 public:
  explicit LocalExecutor(const Context& context)
      : context_(context), sampler_(context.pool, context.observer) {}

  std::size_t capacity() const override {
    return context_.policy.pack ? context_.pool.ids.size() : 1;
  }

  void after_set_up() override {
    record_provenance(context_.directory, context_.environment, *context_.pool.vendor,
                      context_.observer);
  }

  std::optional<formats::Descriptor> reserve(const std::vector<Slot>& slots) override {
    devices::DeviceNames names;
    for (const Slot& slot : slots)
      names.merge(context_.pool.reach_of(slot.point->plan, context_.policy.pack));
    return devices::reserve(names, context_.observer, context_.stop);
  }

  Wait start(const Attempt& attempt) override {
    const bool is_case = attempt.slot.point != nullptr;
    const devices::DeviceNames reach =
        context_.pool.reach_of(context_.plan_of(attempt.slot), context_.policy.pack);
    if (is_case) devices::check_has_no_survivor(reach);
    if (is_case) context_.observer.run_started(attempt.label);
    // A set-up has no time limits, because a download or a build can take any length of time.
    const suite::Policy policy =
        is_case ? context_.policy
                : suite::Policy{.telemetry = false, .grace = context_.policy.grace};
    const store::RunDirectory directory = context_.directory.next_try(attempt.slot);
    Plan plan = context_.plan_of(attempt.slot);
    if (is_case) attach_probe(plan, directory, context_.catalog);
    const system::Bindings bindings{
        .run_dir = directory.output(),
        .result_dir = directory.root(),
        .port = system::refers_to(plan, Word::Kind::port) ? port_for(attempt.first_device) : "",
        .devices = context_.pool.assign(plan, attempt.first_device),
        .facts = attempt.facts,
        .environment = &context_.environment};
    directory.create(context_.plan_of(attempt.slot), command_script(plan, directory, bindings),
                     policy.pack);
    std::shared_ptr<system::Process> sampling =
        policy.telemetry ? sampler_.start(plan, bindings.devices, directory) : nullptr;

    return [=, this, plan = std::move(plan), sampling = std::move(sampling)]() mutable {
      store::RunReader reader(directory, plan, context_.catalog);
      ProgressFeed feed(context_, attempt.label, directory, reader,
                        context_.pool.known() ? bindings.devices : "");
      run_job({.plan = plan,
               .directory = directory,
               .bindings = bindings,
               .policy = policy,
               .observer = context_.observer,
               .reader = reader,
               .stop = attempt.stop,
               .device_lock = attempt.device_lock,
               .feed = is_case ? &feed : nullptr,
               .devices = reach});
      feed.finish();
      sampling.reset();
      return std::move(reader).conclude();
    };
  }

  RunResult collect(Slot slot) override {
    const store::RunDirectory directory = context_.directory.last_try(slot).value();
    if (!directory.end_orphans(context_.policy.grace)) {
      context_.observer.warning("a process of the job in " + directory.relative() +
                                " could not be ended, and may still hold a device");
    }
    return store::RunReader(directory, context_.plan_of(slot), context_.catalog).conclude();
  }

 private:
  /// A port that another job was given still looks free until that job binds it.
  std::string port_for(std::size_t first_device) {
    int port = 0;
    do {
      port = free_port();
    } while (std::ranges::any_of(ports_, [&](const auto& given) { return given.second == port; }));
    ports_[first_device] = port;
    return std::to_string(port);
  }

  const Context& context_;
  Sampler sampler_;
  std::map<std::size_t, int> ports_;  ///< The latest port of each group of devices.
};

}  // namespace

std::unique_ptr<Executor> make_local_executor(const Context& context) {
  return std::make_unique<LocalExecutor>(context);
}

}  // namespace runbench::launch
