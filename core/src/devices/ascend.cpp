// Huawei Ascend, through `npu-smi info`. It prints a table with two rows for each chip:
//
//   | NPU   Name      | Health | Power(W)    Temp(C)           Hugepages-Usage(page) |
//   | Chip  [Phy-ID]  | Bus-Id | AICore(%)   Memory-Usage(MB)  [HBM-Usage(MB)]       |
//
// On an Ascend 950, the number and the name have a column each, and both are blank in the second
// row.
#include <algorithm>

#include "devices/vendor.hpp"
#include "formats/text.hpp"
#include "runbench/plugin/scanner.hpp"
#include "system/process.hpp"

namespace runbench::devices {
namespace {

/// The words of a row before and after its cell for the health or the bus.
struct NpuRow {
  std::vector<std::string> identity;
  std::vector<std::string> readings;
};

struct Chip {
  std::string card;
  std::string name;
  std::string total_mib;
  DeviceSample sample;
};

/// Returns an empty row for a border and for a line that is cut short.
NpuRow npu_row(const std::string& line) {
  std::vector<std::string> cells = formats::split(line, "|");
  if (cells.size() < 5 || !cells.back().empty()) return {};
  const std::string readings = cells[cells.size() - 2];
  cells.resize(cells.size() - 3);
  return {formats::split_list(formats::join(cells, " "), " "), formats::split_list(readings, " /")};
}

bool starts_a_chip(const NpuRow& row) {
  return !row.identity.empty() && scan::number(row.identity[0]) && row.readings.size() >= 2;
}

/// A job numbers the chips that it can see from 0, whatever the table calls them, as in a container
/// with some of the cards. The last `used / total` is the HBM if there is any, else the only
/// memory. The driver holds up to 3.4 GiB of an idle 910, and about 5.1 GiB of an idle 950.
Chip chip_of(std::size_t position, const NpuRow& first, const NpuRow& second) {
  const std::string& name = first.identity.back();
  const std::vector<std::string>& usage = second.readings;
  return {first.identity[0],
          name,
          usage.back(),
          {.device = std::to_string(position),
           .memory_mib = reading_in(usage[usage.size() - 2]),
           .utilisation = reading_in(usage[0]),
           .watts = reading_in(first.readings[0]),
           .celsius = reading_in(first.readings[1]),
           .idle_memory_mib = scan::contains(name, "950") ? 6144.0 : 4096.0}};
}

std::vector<Chip> chips_in(std::string_view table) {
  std::vector<Chip> chips;
  NpuRow previous;
  for (const std::string& line :
       formats::split_list(table.substr(0, table.find("Process id")), "\r\n")) {
    NpuRow row = npu_row(line);
    if (starts_a_chip(previous) && row.readings.size() >= 3)
      chips.push_back(chip_of(chips.size(), previous, std::exchange(row, {})));
    previous = std::move(row);
  }
  return chips;
}

std::vector<Device> read_npus(std::string_view table) {
  const std::string_view version = scan::trimmed(scan::after(table, "Version:").value_or(""));
  std::vector<Device> found;
  for (const Chip& chip : chips_in(table)) {
    found.push_back({.tool_id = chip.sample.device,
                     .name = chip.name,
                     .memory = chip.total_mib + " MiB",
                     .driver = std::string(version.substr(0, version.find(' ')))});
  }
  return indexed(std::move(found));
}

/// On a card with two chips, the first chip's row has the power of the whole card, and the second
/// has none. That power counts only if all chips of the card are wanted.
std::vector<DeviceSample> read_npu_table(std::string_view table, const Ids& wanted) {
  const std::vector<Chip> chips = chips_in(table);
  std::vector<DeviceSample> samples;
  for (const Chip& chip : chips) {
    DeviceSample& sample = samples.emplace_back(chip.sample);
    bool wants_whole_card = true;
    for (const Chip& other : chips) {
      if (other.card != chip.card) continue;
      wants_whole_card &= std::ranges::count(wanted, other.sample.device) > 0;
      sample.shares_power_meter |= other.sample.watts.has_value() != chip.sample.watts.has_value();
    }
    if (sample.shares_power_meter)
      sample.watts = wants_whole_card ? std::optional(sample.watts.value_or(0)) : std::nullopt;
  }
  return samples;
}

std::optional<std::string> list_npus() { return system::capture({"npu-smi", "info"}); }

std::vector<Argv> npu_queries(const Ids& ids) { return {stamped(ids, {"npu-smi", "info"})}; }

}  // namespace

Vendor ascend() {
  return {.name = "ascend",
          .tool = "npu-smi",
          .resource = "npu",
          .visibility_variables = {"ASCEND_RT_VISIBLE_DEVICES"},
          .needs_ascending_ids = true,  // With "1,0", CANN finds no device.
          .list = list_npus,
          .read_devices = read_npus,
          .queries = npu_queries,
          .loop = polling_loop,
          .read_samples = [](std::string_view text) { return read_stamped(text, read_npu_table); }};
}

}  // namespace runbench::devices
