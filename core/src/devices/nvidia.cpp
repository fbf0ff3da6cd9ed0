// NVIDIA, through `nvidia-smi --query-gpu`.
#include <array>
#include <cstdlib>

#include "devices/vendor.hpp"
#include "formats/text.hpp"
#include "runbench/plugin/scanner.hpp"
#include "system/process.hpp"

namespace runbench::devices {
namespace {

constexpr const char* kTool = "nvidia-smi";
constexpr std::string_view kFields =
    "timestamp,index,memory.used,utilization.gpu,power.draw,temperature.gpu,clocks.sm";
enum Column { kTime, kIndex, kMemory, kUtilisation, kPower, kTemperature, kClock, kReasons };

/// Bits of NVML's clock event reasons. The others are idleness and the user's own settings.
constexpr std::array<std::pair<unsigned long long, const char*>, 4> kThrottleBits{{
    {0x04, "the power cap"},
    {0x08, "a hardware slowdown"},
    {0x20 | 0x40, "heat"},
    {0x80, "the power brake"},
}};

std::vector<std::string> throttling_in(const std::string& mask) {
  std::vector<std::string> reasons;
  for (const auto& [bits, reason] : kThrottleBits) {
    if ((std::strtoull(mask.c_str(), nullptr, 16) & bits) != 0) reasons.emplace_back(reason);
  }
  return reasons;
}

std::optional<std::string> list_gpus() {
  return system::capture(
      {kTool, "--query-gpu=index,name,memory.total,driver_version", "--format=csv,noheader"});
}

std::vector<Device> read_gpus(std::string_view table) {
  std::vector<Device> found;
  for (const std::string& row : formats::split_list(table, "\n")) {
    if (const auto cells = formats::split_list(row, ",");
        cells.size() == 4 && scan::number(cells[0])) {
      found.push_back({cells[0], cells[1], cells[2], cells[3]});
    }
  }
  return found;
}

/// From lines such as `GPU 0: NVIDIA H100 (UUID: GPU-5a3f...)`.
Uuids gpu_uuids() {
  Uuids uuids;
  for (const std::string& line :
       formats::split_list(system::capture({kTool, "-L"}).value_or(""), "\n")) {
    const std::vector<std::string> words = formats::split_list(line, " :()");
    if (words.size() > 2 && words[0] == "GPU" && words.back().starts_with("GPU-"))
      uuids[words[1]] = words.back();
  }
  return uuids;
}

/// Drivers differ in the fields that they know, and refuse a whole query for one.
std::vector<Argv> gpu_queries(const std::string& ids) {
  std::vector<Argv> commands;
  for (const char* reasons :
       {",clocks_event_reasons.active", ",clocks_throttle_reasons.active", ""}) {
    commands.push_back(
        {kTool, "--query-gpu=" + std::string(kFields) + reasons, "--format=csv", "--id=" + ids});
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
  }
  return samples;
}

Argv gpu_loop(Argv query) {
  query.emplace_back("--loop-ms=500");
  return query;
}

}  // namespace

const Vendor& nvidia() {
  // CUDA puts the fastest device first unless it is told otherwise.
  static const Vendor vendor{.name = "nvidia",
                             .tool = kTool,
                             .resource = "gpu",
                             .visibility_variable = "CUDA_VISIBLE_DEVICES",
                             .numbering = {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}},
                             .idle_memory_mib = 1024,
                             .list = list_gpus,
                             .read_devices = read_gpus,
                             .uuids = gpu_uuids,
                             .queries = gpu_queries,
                             .loop = gpu_loop,
                             .read_samples = read_gpu_samples};
  return vendor;
}

}  // namespace runbench::devices
