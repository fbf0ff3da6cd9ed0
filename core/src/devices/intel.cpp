// Intel GPUs, through `xpu-smi`. The tool lists cards, but by default a job sees each tile of a
// card as a device. The `tool_id` of tile 1 on card 2 is "2.1".
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "devices/vendor.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "runbench/plugin/scanner.hpp"
#include "system/process.hpp"

namespace runbench::devices {
namespace {

constexpr const char* kAffinityMask = "ZE_AFFINITY_MASK";
constexpr const char* kSelector = "ONEAPI_DEVICE_SELECTOR";

/// The tool uses Level Zero itself, so under the job's mask it would number the cards differently.
Argv xpu_smi(Argv arguments) {
  arguments.insert(arguments.begin(), {"env", "-u", kAffinityMask, "xpu-smi"});
  return arguments;
}

std::string setting(const system::Environment& job, const char* variable) {
  return job.contains(variable) ? job.at(variable) : "";
}

bool excludes_a_gpu(const std::string& term) {
  return (term.starts_with("!level_zero:") || term.starts_with("!*:")) &&
         term.find_first_of("0123456789") != std::string::npos;
}

/// An empty mask hides nothing. If SYCL's selector has indices, as in "level_zero:0,1", it selects
/// among the devices that pass the mask.
std::vector<Filter> read_xpu_filters(const system::Environment& job) {
  std::vector<Filter> filters;
  if (!setting(job, kAffinityMask).empty()) filters = filters_in(job, {kAffinityMask});
  const Ids terms = formats::split_list(setting(job, kSelector), ";");
  if (std::ranges::any_of(terms, excludes_a_gpu)) {
    throw Error(std::string(kSelector) + " excludes GPUs with '!', which runbench cannot follow",
                "list the GPUs to use instead, as in level_zero:1,2");
  }
  Ids selected;
  for (const std::string& term : terms) {
    if (!term.starts_with("level_zero:") && !term.starts_with("*:")) continue;
    for (const std::string& id : formats::split_list(term.substr(term.find(':') + 1), ",")) {
      if (!Value(id).if_number()) return filters;
      selected.push_back(id);
    }
  }
  if (!selected.empty()) filters.push_back({kSelector, std::move(selected)});
  return filters;
}

/// Reads the list of cards, and the details of any card, which hold for all cards of that model.
std::vector<Device> read_xpus(std::string_view listing) {
  constexpr double kMostTiles = 64;
  std::vector<Device> cards;
  for (const Value& document : json_documents_in(listing)) {
    for (const Value& card : formats::as_list(value_at(document, {"device_list"}))) {
      if (!reading_in(text_at(card, {"device_id"}))) continue;
      cards.push_back({.tool_id = text_at(card, {"device_id"}),
                       .name = text_at(card, {"device_name"}),
                       .address = formats::lower_case(text_at(card, {"pci_bdf_address"}))});
    }
    const auto tiles = reading_in(text_at(document, {"number_of_tiles"}));
    const auto bytes = reading_in(text_at(document, {"memory_physical_size_byte"}));
    for (Device& card : cards) {
      if (!tiles || card.name != text_at(document, {"device_name"})) continue;
      card.tiles = static_cast<int>(std::clamp(*tiles, 1.0, kMostTiles));
      card.memory = shown_mib(bytes ? std::optional(*bytes / kBytesPerMib) : std::nullopt);
      card.driver = text_at(document, {"driver_version"});
    }
  }
  return indexed(std::move(cards));
}

/// A call takes seconds on a large node, so only one card of each model is asked for its details.
std::optional<std::string> list_xpus() {
  std::optional<std::string> listing = system::capture(xpu_smi({"discovery", "-j"}));
  if (!listing) return std::nullopt;
  std::set<std::string> models;
  for (const Device& card : read_xpus(*listing)) {
    if (models.insert(card.name).second)
      *listing +=
          '\n' + system::capture(xpu_smi({"discovery", "-d", card.tool_id, "-j"})).value_or("");
  }
  return listing;
}

/// The tool sorts by PCI address, which puts an integrated GPU first. Level Zero puts it last
/// unless it is told otherwise, and PyTorch ignores it if the machine has a discrete GPU.
std::vector<Device> renumber_xpus(std::vector<Device> cards, const system::Environment& job) {
  const auto is_discrete = [](const Device& card) { return card.address != "0000:00:02.0"; };
  if (setting(job, "ZE_ENABLE_PCI_ID_DEVICE_ORDER") != "1")
    std::stable_partition(cards.begin(), cards.end(), is_discrete);
  std::vector<Device> devices;
  for (const Device& card : cards) {
    if (card.tiles == 1 || setting(job, "ZE_FLAT_DEVICE_HIERARCHY") == "COMPOSITE") {
      devices.push_back(card);
      continue;
    }
    for (int index = 0; index < card.tiles; ++index) {
      Device& tile = devices.emplace_back(card);
      tile.tool_id += fmt::format(".{}", index);
      if (const auto mib = reading_in(card.memory)) tile.memory = shown_mib(*mib / card.tiles);
    }
  }
  devices = indexed(std::move(devices));
  if (std::ranges::any_of(devices, is_discrete)) std::erase_if(devices, std::not_fn(is_discrete));
  return devices;
}

/// Asks for utilisation, power, clock, temperature and memory. The second query is for version 2,
/// which has other options and takes either one card or all. `xpu_loop` needs the count to be last.
std::vector<Argv> xpu_queries(const Ids& ids) {
  constexpr const char* kMetrics = "0,1,2,3,18";
  std::set<std::string> cards;
  std::set<std::string> tiles;
  for (const std::string& id : ids) {
    cards.insert(id.substr(0, id.find('.')));
    if (const auto tile = scan::after(id, ".")) tiles.emplace(*tile);
  }
  Argv dump{"dump", "-d", formats::join({cards.begin(), cards.end()}, ",")};
  if (!tiles.empty())
    dump.insert(dump.end(), {"-t", formats::join({tiles.begin(), tiles.end()}, ",")});
  dump.insert(dump.end(), {"-m", kMetrics, "-n", "1"});
  return {stamped(ids, xpu_smi(dump)),
          stamped(ids, xpu_smi({"dump", "-d", "-1", "--metrics", kMetrics, "--number", "1"}))};
}

/// Removes the count from the query, so that the tool prints a sample each second. That is much
/// faster than starting the tool again for each sample.
Argv xpu_loop(Argv query) {
  query.resize(query.size() - 2);
  return polling_loop(std::move(query));
}

/// Reads CSV whose rows start with a time of day. The second name of a column is that of version 2.
std::vector<DeviceSample> read_xpu_dump(std::string_view csv, const Ids& /*wanted*/) {
  constexpr double kSecondsPerDay = 24 * 3600;
  std::vector<DeviceSample> samples;
  std::vector<std::string> header;
  std::optional<double> previous_time;
  double elapsed = 0;
  for (const std::string& row : formats::split_list(csv.substr(0, csv.rfind('\n') + 1), "\r\n")) {
    const std::vector<std::string> cells = formats::split(row, ",");
    if (row.starts_with("Timestamp")) header = cells;
    const std::optional<double> time = scan::timestamp("1970-01-01 " + cells.front());
    if (!time || cells.size() != header.size()) continue;
    const auto cell = [&](std::initializer_list<std::string_view> names) {
      const auto column = std::ranges::find_first_of(
          header, names, [](const std::string& heading, std::string_view name) {
            return scan::trimmed(heading).starts_with(name);
          });
      return column == header.end()
                 ? ""
                 : scan::trimmed(cells[static_cast<std::size_t>(column - header.begin())]);
    };
    elapsed += std::remainder(*time - previous_time.value_or(*time), kSecondsPerDay);
    previous_time = time;
    const std::string_view tile = cell({"TileId"});
    samples.push_back(
        {.device = fmt::format("{}{}{}", cell({"DeviceId"}), tile.empty() ? "" : ".", tile),
         .seconds = elapsed,
         .memory_mib = reading_in(cell({"GPU Memory Used", "memory.used"})),
         .utilisation = reading_in(cell({"GPU Utilization", "utilization.gpu", "Average % util"})),
         .watts = reading_in(cell({"GPU Power", "power.draw"})),
         .celsius = reading_in(cell({"GPU Core Temperature", "temperature.gpu"})),
         .clock_mhz = reading_in(cell({"GPU Frequency", "clocks.current.graphics"}))});
  }
  return samples;
}

}  // namespace

Vendor intel() {
  return {.name = "intel",
          .tool = "xpu-smi",
          .visibility_variables = {kAffinityMask},
          .read_filters = read_xpu_filters,
          .list = list_xpus,
          .read_devices = read_xpus,
          .renumber = renumber_xpus,
          .queries = xpu_queries,
          .loop = xpu_loop,
          .read_samples = [](std::string_view text) { return read_stamped(text, read_xpu_dump); },
          .query_limit = std::chrono::seconds(30)};
}

}  // namespace runbench::devices
