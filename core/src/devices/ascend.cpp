// Huawei Ascend, through `npu-smi info`. It prints a table with two rows for each chip:
//
//   | NPU   Name      | Health | Power(W)    Temp(C)           Hugepages-Usage(page) |
//   | Chip  [Phy-ID]  | Bus-Id | AICore(%)   Memory-Usage(MB)  [HBM-Usage(MB)]       |
#include <algorithm>

#include "devices/vendor.hpp"
#include "formats/text.hpp"
#include "runbench/plugin/scanner.hpp"
#include "system/process.hpp"

namespace runbench::devices {
namespace {

/// The table has no time and no way to select devices, so a line with both goes before it.
constexpr std::string_view kStamp = "sample ";
constexpr const char* kStampedTable = R"sh(echo "sample $(date +%s.%N) $1" && npu-smi info)sh";

/// The words of each of a row's three cells.
using Cells = std::vector<std::vector<std::string>>;

struct Chip {
  std::string card;
  std::string name;
  std::string total_mib;
  DeviceSample sample;
};

/// Empty for a border, a heading or a row of the process table.
Cells cells_of(const std::string& row) {
  Cells cells;
  for (const std::string& cell : formats::split_list(row, "|"))
    cells.push_back(formats::split_list(cell, " /"));
  const bool is_chip = cells.size() == 3 &&
                       std::ranges::none_of(cells, &Cells::value_type::empty) &&
                       scan::number(cells[0][0]) && cells[2].size() >= 3;
  return is_chip ? cells : Cells();
}

/// A job numbers the chips that it can see from 0, whatever the table calls them, as in a container
/// with some of the cards. The last `used / total` is the HBM if there is any, else the only
/// memory.
Chip chip_of(std::size_t position, const Cells& first, const Cells& second) {
  const std::vector<std::string>& usage = second[2];
  return {first[0][0],
          first[0].back(),
          usage.back(),
          {.device = std::to_string(position),
           .memory_mib = reading_in(usage[usage.size() - 2]),
           .utilisation = reading_in(usage[0]),
           .watts = reading_in(first[2][0]),
           .celsius = reading_in(first[2][1])}};
}

std::vector<Chip> chips_in(std::string_view table) {
  std::vector<Chip> chips;
  Cells first;
  for (const std::string& row :
       formats::split_list(table.substr(0, table.find("Process id")), "\r\n")) {
    Cells cells = row.ends_with('|') ? cells_of(row) : Cells();
    if (!first.empty() && !cells.empty())
      chips.push_back(chip_of(chips.size(), first, std::exchange(cells, {})));
    first = std::move(cells);
  }
  return chips;
}

std::optional<std::string> list_npus() { return system::capture({"npu-smi", "info"}); }

std::vector<Device> read_npus(std::string_view table) {
  const std::string_view version = scan::trimmed(scan::after(table, "Version:").value_or(""));
  std::vector<Device> found;
  for (const Chip& chip : chips_in(table)) {
    found.push_back({chip.sample.device, chip.name, chip.total_mib + " MiB",
                     std::string(version.substr(0, version.find(' ')))});
  }
  return found;
}

std::vector<Argv> npu_queries(const std::string& ids) {
  return {{"sh", "-c", kStampedTable, "sh", ids}};
}

Argv npu_loop(Argv query) {
  query.insert(query.begin(), {"sh", "-c", R"(while "$@"; do sleep 1; done)", "sh"});
  return query;
}

void add_stamped_table(std::string_view text, std::vector<DeviceSample>& samples) {
  const std::optional<Number> seconds = scan::take_number(text);
  const std::vector<std::string> ids = formats::split_list(text.substr(0, text.find('\n')), ",");
  std::optional<std::string> metered_card;
  for (Chip& chip : chips_in(text)) {
    if (!seconds || std::ranges::count(ids, chip.sample.device) == 0) continue;
    if (!chip.sample.watts && metered_card == chip.card)
      chip.sample.watts = 0;  // The card's first chip has it all.
    if (chip.sample.watts) metered_card = chip.card;
    chip.sample.seconds = seconds->value;
    samples.push_back(std::move(chip.sample));
  }
}

std::vector<DeviceSample> read_npu_samples(std::string_view output) {
  std::vector<DeviceSample> samples;
  for (auto rest = scan::after(output, kStamp); rest; rest = scan::after(*rest, kStamp)) {
    add_stamped_table(rest->substr(0, rest->find(kStamp)), samples);
  }
  return samples;
}

}  // namespace

const Vendor& ascend() {
  static const Vendor vendor{.name = "ascend",
                             .tool = "npu-smi",
                             .resource = "npu",
                             .visibility_variable = "ASCEND_RT_VISIBLE_DEVICES",
                             .idle_memory_mib = 4096,
                             .list = list_npus,
                             .read_devices = read_npus,
                             .queries = npu_queries,
                             .loop = npu_loop,
                             .read_samples = read_npu_samples};
  return vendor;
}

}  // namespace runbench::devices
