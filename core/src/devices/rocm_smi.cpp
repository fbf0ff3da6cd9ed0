// AMD GPUs, through the older `rocm-smi --json`. It prints an object with the keys `card0`, `card1`
// and so on, whose values are all strings.
#include <fmt/format.h>

#include <algorithm>

#include "devices/rocm.hpp"
#include "formats/text.hpp"
#include "runbench/plugin/scanner.hpp"
#include "system/process.hpp"

namespace runbench::devices {
namespace {

constexpr const char* kRocmSmi = "rocm-smi";
constexpr std::string_view kTotalBytes = "VRAM Total Memory (B)";

struct RocmCard {
  std::string index;
  Value fields;
  std::string driver;

  /// Returns the first of these fields that has a value. Names differ between releases and models.
  std::string text(std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
      if (std::string value = text_at(fields, {name}); !value.empty() && !value.starts_with("N/A"))
        return value;
    }
    return "";
  }

  /// A clock is written as "(300Mhz)".
  std::optional<double> reading(std::initializer_list<std::string_view> names) const {
    return reading_in(formats::replaced(text(names), "(", ""));
  }

  std::optional<double> mib(std::string_view name) const {
    const std::optional<double> bytes = reading({name});
    return bytes ? std::optional(*bytes / kBytesPerMib) : std::nullopt;
  }

  /// The runtime writes the unique id as 16 hexadecimal digits.
  std::string uuid() const {
    const std::string id = text({"Unique ID"});
    return id.starts_with("0x") ? fmt::format("GPU-{:0>16}", id.substr(2)) : "";
  }
};

/// Joins the fields that several documents have for one card.
std::vector<RocmCard> rocm_cards_in(std::string_view output) {
  std::vector<RocmCard> cards;
  for (const Value& document : json_documents_in(output)) {
    if (!document.is_map()) continue;
    for (const auto& [key, fields] : document.map()) {
      if (!key.starts_with("card") || !scan::number(key.substr(4)) || !fields.is_map()) continue;
      if (const auto card = std::ranges::find(cards, key.substr(4), &RocmCard::index);
          card != cards.end()) {
        for (const auto& [name, value] : fields.map()) card->fields.set(name, value);
      } else {
        cards.push_back({key.substr(4), fields, text_at(document, {"system", "Driver version"})});
      }
    }
  }
  return cards;
}

/// Partitions are asked for separately, because older releases refuse that option.
std::optional<std::string> list_rocm_cards() {
  const auto listing =
      system::capture({kRocmSmi, "--showproductname", "--showuniqueid", "--showbus",
                       "--showdriverversion", "--showmeminfo", "vram", "--json"});
  if (!listing) return std::nullopt;
  return *listing + '\n' +
         system::capture({kRocmSmi, "--showcomputepartition", "--json"}).value_or("");
}

std::vector<Device> read_rocm_cards(std::string_view listing) {
  std::vector<AmdGpu> gpus;
  for (const RocmCard& card : rocm_cards_in(listing)) {
    gpus.push_back({{.tool_id = card.index,
                     .name = card.text({"Card Series", "Card series"}),
                     .memory = shown_mib(card.mib(kTotalBytes)),
                     .driver = card.driver,
                     .uuid = card.uuid(),
                     .address = formats::lower_case(card.text({"PCI Bus"}))},
                    card.reading({"Node ID"}),
                    card.text({"Compute Partition"})});
  }
  return in_rocm_order(std::move(gpus));
}

/// The second query is for a GPU on which the tool fails to read a sensor.
std::vector<Argv> rocm_queries(const Ids& ids) {
  const Argv least{kRocmSmi, "--showuse", "--showmeminfo", "vram", "--json"};
  Argv all = least;
  all.insert(all.end(), {"--showpower", "--showtemp", "--showclocks"});
  return {stamped(ids, all), stamped(ids, least)};
}

std::vector<DeviceSample> read_rocm_metrics(std::string_view output, const Ids& wanted) {
  std::vector<DeviceSample> samples;
  for (const RocmCard& card : rocm_cards_in(output)) {
    samples.push_back(with_own_readings(
        {.device = card.index,
         .memory_mib = card.mib("VRAM Total Used Memory (B)"),
         .utilisation = card.reading({"GPU use (%)"}),
         .watts = card.reading(
             {"Average Graphics Package Power (W)", "Current Socket Graphics Package Power (W)"}),
         .celsius =
             card.reading({"Temperature (Sensor junction) (C)", "Temperature (Sensor edge) (C)"}),
         .clock_mhz = card.reading({"sclk clock speed:"})},
        card.mib(kTotalBytes), wanted));
  }
  return samples;
}

}  // namespace

Vendor rocm_smi() {
  return for_rocm({.tool = kRocmSmi,
                   .list = list_rocm_cards,
                   .read_devices = read_rocm_cards,
                   .queries = rocm_queries,
                   .read_samples = [](std::string_view text) {
                     return read_stamped(text, read_rocm_metrics);
                   }});
}

}  // namespace runbench::devices
