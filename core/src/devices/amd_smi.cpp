// AMD GPUs, through `amd-smi --json`.
#include <map>

#include "devices/rocm.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "system/process.hpp"

namespace runbench::devices {
namespace {

constexpr const char* kAmdSmi = "amd-smi";

/// Returns the records of the GPUs by their index, and joins those of several documents. A document
/// is a list of records, which ROCm 7 wraps in `gpu_data`.
std::map<double, Value> amd_records_in(std::string_view output) {
  std::map<double, Value> records;
  for (const Value& document : json_documents_in(output)) {
    const Value& wrapped = value_at(document, {"gpu_data"});
    for (const Value& record : formats::as_list(wrapped.is_null() ? document : wrapped)) {
      const std::optional<double> index = reading_in(text_at(record, {"gpu"}));
      if (!index) continue;
      for (const auto& [key, value] : record.map()) records[*index].set(key, value);
    }
  }
  return records;
}

/// Returns the first of the section's readings that has a number. From ROCm 6.1 on, a reading is an
/// object with a `value` and a `unit`, and its "MB" means MiB.
std::optional<double> amd_reading(const Value& section,
                                  std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const auto number = reading_in(text_at(section, {name, "value"}))) return number;
    if (const auto number = reading_in(text_at(section, {name}))) return number;
  }
  return std::nullopt;
}

/// `list -e` adds the UUIDs that the runtime accepts, and is refused before ROCm 6.4. Partitions
/// are asked for separately, because a virtual machine may refuse that option.
std::optional<std::string> list_amd_gpus() {
  std::optional<std::string> listing = system::capture({kAmdSmi, "list", "-e", "--json"});
  if (amd_records_in(listing.value_or("")).empty())
    listing = system::capture({kAmdSmi, "list", "--json"});
  if (!listing) return std::nullopt;
  return *listing + '\n' +
         system::capture({kAmdSmi, "static", "--asic", "--vram", "--driver", "--json"})
             .value_or("") +
         '\n' + system::capture({kAmdSmi, "static", "--partition", "--json"}).value_or("");
}

std::vector<Device> read_amd_gpus(std::string_view listing) {
  std::vector<AmdGpu> gpus;
  for (const auto& [index, record] : amd_records_in(listing)) {
    gpus.push_back({{.tool_id = text_at(record, {"gpu"}),
                     .name = text_at(record, {"asic", "market_name"}),
                     .memory = shown_mib(amd_reading(record["vram"], {"size", "vram_size_mb"})),
                     .driver = text_at(record, {"driver", "version"}),
                     .uuid = text_at(record, {"hip_uuid"}),
                     .address = formats::lower_case(text_at(record, {"bdf"}))},
                    amd_reading(record, {"node_id", "hip_id"}),
                    text_at(record, {"partition", "compute_partition"}) +  // Renamed in ROCm 7.
                        text_at(record, {"partition", "accelerator_partition"})});
  }
  return in_rocm_order(std::move(gpus));
}

/// In a virtual machine, the tool refuses the options for the sections that it lacks.
std::vector<Argv> amd_queries(const Ids& ids) {
  Argv selective{kAmdSmi, "metric", "-u", "-m", "-p", "-t", "-c", "--json", "-g"};
  for (const std::string& id : ids) selective.push_back(amd_index(id));
  return {stamped(ids, selective), stamped(ids, {kAmdSmi, "metric", "--json"})};
}

/// The second name of a reading is that of ROCm 6.0, or a sensor that other models have.
std::vector<DeviceSample> read_amd_metrics(std::string_view output, const Ids& wanted) {
  std::vector<DeviceSample> samples;
  for (const auto& [index, record] : amd_records_in(output)) {
    DeviceSample sample{.device = text_at(record, {"gpu"}),
                        .memory_mib = amd_reading(record["mem_usage"], {"used_vram"}),
                        .utilisation = amd_reading(record["usage"], {"gfx_activity", "gfx_usage"}),
                        .watts = amd_reading(record["power"], {"socket_power", "current_power"}),
                        .celsius = amd_reading(record["temperature"], {"hotspot", "edge"}),
                        .clock_mhz = amd_reading(value_at(record, {"clock", "gfx_0"}), {"clk"})};
    if (!sample.clock_mhz)
      sample.clock_mhz = amd_reading(value_at(record, {"clock", "gfx"}), {"clk", "cur_clk"});
    if (text_at(record, {"power", "throttle_status"}) == "THROTTLED")
      sample.throttling = {"a power or temperature limit"};
    samples.push_back(with_own_readings(std::move(sample),
                                        amd_reading(record["mem_usage"], {"total_vram"}), wanted));
  }
  return samples;
}

/// Some Radeon cards always report throttling, so the report means nothing from a GPU that already
/// made it before the run.
std::vector<DeviceSample> read_amd_samples(std::string_view output) {
  std::vector<DeviceSample> samples = read_stamped(output, read_amd_metrics);
  std::map<std::string, bool> was_throttled;
  for (DeviceSample& sample : samples) {
    if (was_throttled.try_emplace(sample.device, !sample.throttling.empty()).first->second)
      sample.throttling.clear();
  }
  return samples;
}

}  // namespace

Vendor amd_smi() {
  return for_rocm({.tool = kAmdSmi,
                   .list = list_amd_gpus,
                   .read_devices = read_amd_gpus,
                   .queries = amd_queries,
                   .read_samples = read_amd_samples});
}

}  // namespace runbench::devices
