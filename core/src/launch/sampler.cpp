#include "launch/sampler.hpp"

#include <algorithm>
#include <thread>

#include "devices/nvidia.hpp"
#include "launch/supervisor.hpp"

namespace runbench::launch {
namespace {

namespace nvidia = devices::nvidia;

/// Utilisation is an average over up to a second, so at first it may still show the previous run.
std::optional<std::string> first_sample(const std::vector<std::string>& command) {
  const auto query = [&] {
    return system::capture(command, system::current_environment(), std::chrono::seconds(10));
  };
  std::optional<std::string> csv = query();
  const std::vector<devices::DeviceSample> samples = nvidia::read_samples(csv.value_or(""));
  if (samples.empty()) return std::nullopt;
  if (std::ranges::none_of(samples, &devices::DeviceSample::is_working)) return csv;
  std::this_thread::sleep_for(std::chrono::seconds(1));
  return query();
}

}  // namespace

std::unique_ptr<system::Process> Sampler::start(const std::string& ids,
                                                const store::RunDirectory& directory) {
  const system::Environment env = system::current_environment();
  if (ids.empty() || !system::find_program(nvidia::kTool, env)) return nullptr;
  std::vector<std::vector<std::string>> commands = nvidia::sample_commands(ids);
  for (std::size_t query = first_working_query_; query < commands.size(); ++query) {
    const std::optional<std::string> csv = first_sample(commands[query]);
    if (!csv) continue;
    first_working_query_ = query;
    formats::write_new(directory.telemetry(), *csv);
    commands[query].emplace_back(nvidia::kRepeat);
    return start_supervised({.log = directory.telemetry(),
                             .exit_file = directory.sampler_exit_file(),
                             .cwd = "/",
                             .grace = 1,
                             .argv = commands[query]},
                            env);
  }
  if (!std::exchange(has_warned_, true)) {
    observer_.warning(std::string(nvidia::kTool) + " cannot sample the devices " + ids +
                      ", so there is no telemetry");
  }
  return nullptr;
}

}  // namespace runbench::launch
