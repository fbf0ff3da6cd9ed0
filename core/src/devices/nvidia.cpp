// NVIDIA, through `nvidia-smi --query-gpu`.
#include <algorithm>
#include <array>
#include <cstdlib>

#include "devices/vendor.hpp"
#include "formats/text.hpp"
#include "runbench/plugin/scanner.hpp"
#include "system/process.hpp"
#include "system/python.hpp"

namespace runbench::devices {
namespace {

constexpr const char* kTool = "nvidia-smi";
constexpr std::string_view kFields =
    "timestamp,index,memory.used,utilization.gpu,power.draw,temperature.gpu,clocks.sm";
constexpr const char* kOrderVariable = "CUDA_DEVICE_ORDER";
constexpr const char* kToolOrder = "PCI_BUS_ID";
enum Column { kTime, kIndex, kMemory, kUtilisation, kPower, kTemperature, kClock, kReasons };

/// Bits of NVML's clock event reasons. The others are idleness and the user's own settings.
constexpr std::array<std::pair<unsigned long long, const char*>, 4> kThrottleBits{{
    {0x04, "the power cap"},
    {0x08, "a hardware slowdown"},
    {0x20 | 0x40, "heat"},
    {0x80, "the power brake"},
}};

/// Prints the UUIDs of the GPUs in CUDA's order. It creates no context, so it takes no GPU memory.
constexpr const char* kPrintCudaOrder = R"py(
import ctypes, uuid
cuda = ctypes.CDLL("libcuda.so.1")
count, device, raw = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(16)
assert cuda.cuInit(0) == 0 and cuda.cuDeviceGetCount(ctypes.byref(count)) == 0
for index in range(count.value):
    assert cuda.cuDeviceGet(ctypes.byref(device), index) == 0
    assert cuda.cuDeviceGetUuid(raw, device) == 0
    print("GPU-%s" % uuid.UUID(bytes=raw.raw))
)py";

std::vector<std::string> throttling_in(const std::string& mask) {
  std::vector<std::string> reasons;
  for (const auto& [bits, reason] : kThrottleBits) {
    if ((std::strtoull(mask.c_str(), nullptr, 16) & bits) != 0) reasons.emplace_back(reason);
  }
  return reasons;
}

/// Returns a table of the GPUs, and then lines such as `GPU 0: NVIDIA H100 (UUID: GPU-5a3f...)`.
std::optional<std::string> list_gpus() {
  std::optional<std::string> listing = system::capture(
      {kTool, "--query-gpu=index,name,memory.total,driver_version", "--format=csv,noheader"});
  if (!listing) return std::nullopt;
  for (const std::string& line :
       formats::split_list(system::capture({kTool, "-L"}).value_or(""), "\n")) {
    if (line.starts_with("GPU ")) *listing += '\n' + line;
  }
  return listing;
}

std::vector<Device> read_gpus(std::string_view listing) {
  std::vector<Device> found;
  for (const std::string& line : formats::split_list(listing, "\n")) {
    if (const auto cells = formats::split_list(line, ",");
        cells.size() == 4 && scan::number(cells[0])) {
      found.push_back({cells[0], cells[0], cells[1], cells[2], cells[3]});
    } else if (const auto words = formats::split_list(line, " :()");
               words.size() > 2 && words.back().starts_with("GPU-")) {
      const auto gpu = std::ranges::find(found, words[1], &Device::id);
      if (gpu != found.end()) gpu->uuid = words.back();
    }
  }
  return found;
}

/// Returns no UUIDs if CUDA cannot be asked. It is asked in another process, where a driver that
/// hangs or crashes does no harm.
Ids uuids_fastest_first() {
  system::Environment env = system::current_environment();
  env.erase("CUDA_VISIBLE_DEVICES");
  env.erase(kOrderVariable);
  return formats::split_list(
      system::capture({system::default_python(), "-I", "-c", kPrintCudaOrder}, env).value_or(""),
      "\n");
}

/// CUDA puts the fastest GPU first unless it is told otherwise. Among GPUs of one model, its order
/// is the tool's.
std::vector<Device> renumber_gpus(std::vector<Device> gpus, const system::Environment& job) {
  const auto differ = [](const Device& a, const Device& b) { return a.name != b.name; };
  if ((job.contains(kOrderVariable) && job.at(kOrderVariable) == kToolOrder) ||
      std::ranges::adjacent_find(gpus, differ) == gpus.end())
    return gpus;
  static const Ids order = uuids_fastest_first();
  std::vector<Device> fastest_first;
  for (const std::string& uuid : order) {
    const auto gpu = std::ranges::find(gpus, uuid, &Device::uuid);
    if (gpu == gpus.end()) return {};
    fastest_first.push_back(*gpu);
  }
  return indexed(std::move(fastest_first));
}

/// Drivers differ in the fields that they know, and refuse a query that has an unknown field.
std::vector<Argv> gpu_queries(const Ids& ids) {
  std::vector<Argv> commands;
  for (const char* reasons :
       {",clocks_event_reasons.active", ",clocks_throttle_reasons.active", ""}) {
    commands.push_back({kTool, "--query-gpu=" + std::string(kFields) + reasons, "--format=csv",
                        "--id=" + formats::join(ids, ",")});
  }
  return commands;
}

std::vector<DeviceSample> read_gpu_samples(std::string_view csv) {
  std::vector<DeviceSample> samples;
  for (const std::string& row : formats::split_list(csv.substr(0, csv.rfind('\n') + 1), "\n")) {
    const std::vector<std::string> cells = formats::split_list(row, ",");
    const auto seconds = cells.size() > kClock
                             ? scan::timestamp(formats::replaced(cells[kTime], "/", "-"))
                             : std::nullopt;
    if (!seconds) continue;
    samples.push_back({cells[kIndex], *seconds, reading_in(cells[kMemory]),
                       reading_in(cells[kUtilisation]), reading_in(cells[kPower]),
                       reading_in(cells[kTemperature]), reading_in(cells[kClock]),
                       throttling_in(cells.size() > kReasons ? cells[kReasons] : "")});
    // A GPU in MIG mode shows no utilisation, and its power includes the other instances.
    if (!samples.back().utilisation) samples.back().watts.reset();
  }
  return samples;
}

Argv gpu_loop(Argv query) {
  query.emplace_back("--loop-ms=500");
  return query;
}

}  // namespace

Vendor nvidia() {
  return {.name = "nvidia",
          .tool = kTool,
          .visibility_variables = {"CUDA_VISIBLE_DEVICES"},
          .numbering = {{kOrderVariable, kToolOrder}},
          .list = list_gpus,
          .read_devices = read_gpus,
          .renumber = renumber_gpus,
          .queries = gpu_queries,
          .loop = gpu_loop,
          .read_samples = read_gpu_samples};
}

}  // namespace runbench::devices
