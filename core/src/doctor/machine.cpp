#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "doctor/checks.hpp"
#include "formats/text.hpp"
#include "formats/units.hpp"
#include "launch/preflight.hpp"
#include "launch/scripts/batch_script.hpp"
#include "system/python.hpp"
#include "system/supervisor.hpp"

namespace runbench::checks {
namespace fs = std::filesystem;
namespace {

using Level = Diagnosis::Level;

bool is_on_path(const std::string& tool) {
  return system::find_program(tool, system::current_environment()).has_value();
}

std::vector<devices::DeviceSample> sample_once(const devices::Vendor& vendor,
                                               const devices::Ids& tool_ids) {
  for (const devices::Argv& query : vendor.queries(tool_ids)) {
    auto samples = vendor.read_samples(system::capture(query).value_or(""));
    if (!samples.empty()) return samples;
  }
  return {};
}

void check_are_free(Findings& findings, const devices::Pool& pool) {
  constexpr const char* kFreeIt = "wait for that job, or choose other devices with --devices";
  if (!pool.taken.empty())
    findings.add(Level::warning, "devices in use: " + formats::join(pool.taken, ","),
                 "wait for that job");
  if (!pool.vendor->can_be_sampled()) return;
  Plan plan{.commands = {Command()}, .devices = static_cast<int>(pool.ids.size())};
  const std::string assigned = pool.assign(plan, 0);
  const std::optional<devices::Ids> tool_ids = pool.tool_ids_of(plan.commands[0], assigned, false);
  if (!tool_ids) {
    return findings.add(Level::warning, devices::unmatched_devices_warning(*pool.vendor),
                        "check that " + pool.source + " names devices of this machine");
  }
  const std::vector<devices::DeviceSample> samples = sample_once(*pool.vendor, *tool_ids);
  if (samples.empty()) {
    findings.add(Level::warning,
                 pool.vendor->tool + " cannot sample them, so there will be no telemetry",
                 "put it on PATH, and check that it works and knows these devices");
  }
  const std::vector<devices::Device> numbered = pool.vendor->numbered(pool.listed);
  for (const devices::DeviceSample& sample : samples) {
    const auto load = devices::load_on(sample);
    if (!load) continue;
    const auto device = std::ranges::find(numbered, sample.device, &devices::Device::tool_id);
    const std::string& id = device == numbered.end() ? sample.device : device->id;
    findings.add(Level::warning, fmt::format("device {} is busy: {}", id, *load), kFreeIt);
  }
}

/// Says why there is no device in the pool.
void explain_empty_pool(Findings& findings, const devices::Pool& pool, bool are_needed) {
  const Level level = are_needed ? Level::problem : Level::warning;
  if (pool.known()) return findings.add(level, pool.source + " hides every device", "unset it");
  if (pool.listing_problem) {
    return findings.add(level, *pool.listing_problem,
                        "if it shows devices, upgrade runbench, or name them with --devices");
  }
  std::vector<std::string> tools;
  for (const devices::Vendor* vendor : devices::vendors_for(pool.vendor->name)) {
    if (is_on_path(vendor->tool))
      return findings.add(level, vendor->tool + " lists no device",
                          "run it to see why, and check the driver");
    tools.push_back(vendor->tool);
  }
  if (!are_needed) return findings.ok("none found, so jobs get the CPU alone");
  findings.add(
      level,
      "the cases need devices, and no tool for them is on PATH: " + formats::join(tools, ", "),
      "start runbench where the devices are, or use --executor slurm");
}

/// PyTorch's data loaders and NCCL need shared memory, and a container has only 64 MiB by default.
void check_shared_memory(Findings& findings) {
  constexpr std::uintmax_t kEnough = std::uintmax_t{256} << 20U;
  std::error_code missing;
  const fs::space_info space = fs::space("/dev/shm", missing);
  if (missing || space.available >= kEnough) return;
  findings.add(Level::warning,
               fmt::format("/dev/shm has {} free, too little for data loaders and NCCL",
                           formats::format_bytes(space.available)),
               "clear it; or start the container with --shm-size=8g or --ipc=host");
}

}  // namespace

void check_installation(Findings findings, Registry& registry) {
  const Registry::Listing listing = registry.list();
  for (const Error& problem : listing.problems) findings.add(Level::warning, problem);
  const bool is_installed = findings.passes([] {
    system::check_installed(system::supervisor_path());
    system::check_installed(slurm::node_program());
  });
  if (is_installed) {
    findings.ok(fmt::format("version {}, with {}", RUNBENCH_VERSION,
                            formats::counted(listing.plugins.size(), "plugin")));
  }
}

void check_tools(Findings findings) {
  std::vector<std::string> found;
  std::vector<std::string> absent;
  for (const std::string& tool :
       std::vector<std::string>{system::default_python(), "git", "ssh", "rsync", "sbatch"})
    (is_on_path(tool) ? found : absent).push_back(tool);
  findings.ok(fmt::format("on PATH: {}{}", found.empty() ? "none" : formats::join(found, ", "),
                          absent.empty() ? "" : "; not there: " + formats::join(absent, ", ")));
  if (!is_on_path("git"))
    findings.add(Level::warning, "without git, results do not record their commit", "install git");
}

void check_devices(Findings findings, const devices::Pool& pool, bool are_needed) {
  if (pool.ids.empty()) return explain_empty_pool(findings, pool, are_needed);
  std::map<std::string, int> kinds;
  for (const devices::Device& device : pool.vendor->numbered(pool.listed)) ++kinds[device.name];
  std::vector<std::string> listed;
  for (const auto& [name, count] : kinds) listed.push_back(fmt::format("{} x {}", count, name));
  findings.ok(
      fmt::format("{} from {}{}", formats::counted(pool.ids.size(), "device"), pool.source,
                  listed.empty() ? "" : "; the machine has " + formats::join(listed, ", ")));
  check_are_free(findings, pool);
}

void check_disk(Findings findings, const fs::path& results) {
  const fs::path existing = formats::nearest_existing(results);
  if (::access((existing / ".").c_str(), W_OK) != 0) {
    return findings.add(Level::problem, formats::file_error("write to", existing).what(),
                        "name another directory with --out");
  }
  if (const std::optional<Error> shortage = launch::shortage_of_space(results)) {
    findings.add(Level::warning, *shortage);
  } else {
    std::error_code ignored;
    findings.ok(fmt::format("{} free for {}",
                            formats::format_bytes(fs::space(existing, ignored).available),
                            results.string()));
  }
  check_shared_memory(findings);
}

}  // namespace runbench::checks
