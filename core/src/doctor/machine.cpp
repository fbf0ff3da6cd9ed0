#include <fmt/format.h>
#include <unistd.h>

#include <map>

#include "doctor/checks.hpp"
#include "formats/text.hpp"
#include "formats/units.hpp"
#include "launch/preflight.hpp"
#include "slurm/script.hpp"
#include "system/python.hpp"
#include "system/supervisor.hpp"

namespace runbench::checks {
namespace fs = std::filesystem;
namespace {

using Level = Diagnosis::Level;

bool is_on_path(const std::string& tool) {
  return system::find_program(tool, system::current_environment()).has_value();
}

std::vector<devices::DeviceSample> sample_once(const devices::Pool& pool) {
  if (!pool.vendor->can_be_sampled()) return {};
  for (const devices::Argv& query : pool.vendor->queries(formats::join(pool.ids, ","))) {
    auto samples = pool.vendor->read_samples(system::capture(query).value_or(""));
    if (!samples.empty()) return samples;
  }
  return {};
}

void check_are_free(Notes& notes, const devices::Pool& pool) {
  constexpr const char* kFreeIt = "wait for that job, or choose other devices with --devices";
  if (!pool.taken.empty())
    notes.add(Level::warning, "devices in use: " + formats::join(pool.taken, ","),
              "wait for that job");
  const std::vector<devices::DeviceSample> samples = sample_once(pool);
  if (samples.empty() && pool.vendor->can_be_sampled()) {
    notes.add(Level::warning,
              pool.vendor->tool + " cannot sample them, so there will be no telemetry",
              "put it on PATH, and check that it works and knows these devices");
  }
  for (const devices::DeviceSample& sample : samples) {
    if (const auto load = devices::load_on(sample, pool.vendor->idle_memory_mib))
      notes.add(Level::warning, fmt::format("device {} is busy: {}", sample.device, *load),
                kFreeIt);
  }
}

/// PyTorch's data loaders and NCCL fail there, and a container has 64 MiB unless it asks.
void check_shared_memory(Notes& notes) {
  constexpr std::uintmax_t kEnough = std::uintmax_t{256} << 20U;
  std::error_code missing;
  const fs::space_info space = fs::space("/dev/shm", missing);
  if (missing || space.available >= kEnough) return;
  notes.add(Level::warning,
            fmt::format("/dev/shm has {} free, too little for data loaders and NCCL",
                        formats::format_bytes(space.available)),
            "clear it; or start the container with --shm-size=8g or --ipc=host");
}

}  // namespace

void check_installation(Notes notes, Registry& registry) {
  const Registry::Listing listing = registry.list();
  for (const Error& problem : listing.problems) notes.add(Level::warning, problem);
  const bool is_whole = notes.passes([] {
    system::check_installed(system::supervisor_path());
    system::check_installed(slurm::node_program());
  });
  if (is_whole) {
    notes.fine(fmt::format("version {}, with {}", RUNBENCH_VERSION,
                           formats::counted(listing.plugins.size(), "plugin")));
  }
}

void check_tools(Notes notes) {
  std::vector<std::string> found;
  std::vector<std::string> absent;
  for (const std::string& tool :
       std::vector<std::string>{system::default_python(), "git", "ssh", "rsync", "sbatch"})
    (is_on_path(tool) ? found : absent).push_back(tool);
  notes.fine(fmt::format("on PATH: {}{}", found.empty() ? "none" : formats::join(found, ", "),
                         absent.empty() ? "" : "; not there: " + formats::join(absent, ", ")));
  if (!is_on_path("git"))
    notes.add(Level::warning, "without git, results do not record their commit", "install git");
}

void check_devices(Notes notes, const devices::Pool& pool, bool are_needed) {
  const devices::Vendor& vendor = *pool.vendor;
  if (pool.ids.empty()) {
    const Level level = are_needed ? Level::problem : Level::warning;
    if (pool.known()) return notes.add(level, pool.source + " hides every device", "unset it");
    if (is_on_path(vendor.tool))
      return notes.add(level, vendor.tool + " lists no device",
                       "run it to see why, and check the driver");
    if (!are_needed) return notes.fine("none found, so jobs get the CPU alone");
    return notes.add(level,
                     fmt::format("the cases need devices, and {} is not on PATH", vendor.tool),
                     "start runbench where the devices are, or use --executor slurm");
  }
  std::map<std::string, int> kinds;
  for (const devices::Device& device : vendor.discover()) ++kinds[device.name];
  std::vector<std::string> listed;
  for (const auto& [name, count] : kinds) listed.push_back(fmt::format("{} x {}", count, name));
  notes.fine(fmt::format("{} from {}{}", formats::counted(pool.ids.size(), "device"), pool.source,
                         listed.empty() ? "" : "; the machine has " + formats::join(listed, ", ")));
  check_are_free(notes, pool);
}

void check_disk(Notes notes, const fs::path& results) {
  const fs::path existing = formats::nearest_existing(results);
  if (::access((existing / ".").c_str(), W_OK) != 0) {
    return notes.add(Level::problem, formats::file_error("write to", existing).what(),
                     "name another directory with --out");
  }
  if (const std::optional<Error> shortage = launch::shortage_of_space(results)) {
    notes.add(Level::warning, *shortage);
  } else {
    std::error_code ignored;
    notes.fine(fmt::format("{} free for {}",
                           formats::format_bytes(fs::space(existing, ignored).available),
                           results.string()));
  }
  check_shared_memory(notes);
}

}  // namespace runbench::checks
