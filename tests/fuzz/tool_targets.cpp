// What other programs print: the vendors' tools, Slurm's commands, and a host that ssh reached.
#include "devices/vendor.hpp"
#include "fuzz/targets.hpp"
#include "launch/slurm/client.hpp"
#include "launch/ssh/remote_hosts.hpp"
#include "measure/metrics.hpp"
#include "measure/telemetry.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::fuzz {
namespace {

void check_telemetry(const devices::Vendor& vendor, std::string_view output) {
  const measure::Telemetry telemetry{.samples = vendor.read_samples(output),
                                     .devices_were_assigned = output.size() % 2 == 0};
  RunResult run{.status = Status::ok,
                .metrics = {{measure::kWallTime, {60}}, {measure::kThroughput, {9, "tokens/s"}}}};
  measure::add_telemetry(telemetry, run);
  require(run.status == Status::ok && value_of(run.metrics, measure::kThroughput) == 9,
          "telemetry leaves what the log gave");
}

}  // namespace

void fuzz_tools(std::string_view input) {
  for (const devices::Vendor& vendor : devices::vendors()) {
    const auto found = unless_refused([&] { return vendor.read_devices(input); });
    require(found.has_value(), "a tool's odd output is no error");
    for (const devices::Device& device : vendor.numbered(*found))
      require(!device.id.empty(), "a device has an id");
    check_telemetry(vendor, input);
  }
  for (const auto& [name, job] : slurm::read_listing(input))
    require(!(job.is_waiting() && job.has_ended()), "a job has one state");
  if (const auto job = slurm::read_submitted_job(input))
    require(!job->id.empty() && std::ranges::all_of(job->id, scan::is_digit), "an id is a number");
  require(slurm::read_gpu_counts(input).total >= 0, "a count of GPUs does not overflow");
  const ssh::Host host = ssh::read_answers("pod", std::string(input));
  require(host.problem.has_value() == host.supervisor.empty(), "a host is usable, or says why not");
}

}  // namespace runbench::fuzz
