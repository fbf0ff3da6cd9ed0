#include "devices/tool_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/json.hpp"
#include "formats/text.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::devices {
namespace {

constexpr std::string_view kStamp = "sample ";
constexpr const char* kStampScript = R"sh(echo "sample $(date +%s.%N) $1" && shift && exec "$@")sh";

}  // namespace

std::optional<double> reading_in(std::string_view cell) {
  const std::optional<Number> number = scan::take_plain_number(cell);
  return number && std::isfinite(number->value) ? std::optional(number->value) : std::nullopt;
}

std::string shown_mib(std::optional<double> mib) {
  return mib ? fmt::format("{:.0f} MiB", *mib) : "N/A";
}

std::vector<Value> json_documents_in(std::string_view output) {
  std::vector<Value> documents;
  for (std::optional<std::string_view> rest = output; rest; rest = scan::after(*rest, "\n")) {
    if (!rest->starts_with('{') && !rest->starts_with('[')) continue;
    if (auto document = formats::parse_json_prefix(*rest))
      documents.push_back(std::move(*document));
  }
  return documents;
}

const Value& value_at(const Value& document, std::initializer_list<std::string_view> keys) {
  static const Value absent;
  const Value* value = &document;
  for (const std::string_view key : keys) value = value->is_map() ? &(*value)[key] : &absent;
  return *value;
}

std::string text_at(const Value& document, std::initializer_list<std::string_view> keys) {
  const Value& value = value_at(document, keys);
  return value.is_scalar() ? value.text() : "";
}

Argv stamped(const Ids& tool_ids, const Argv& query) {
  Argv command{"sh", "-c", kStampScript, "sh", formats::join(tool_ids, ",")};
  command.insert(command.end(), query.begin(), query.end());
  return command;
}

Argv polling_loop(Argv query) {
  query.insert(query.begin(), {"sh", "-c", R"(while "$@"; do sleep 1; done)", "sh"});
  return query;
}

std::vector<DeviceSample> read_stamped(std::string_view output,
                                       std::vector<DeviceSample> (*read)(std::string_view text,
                                                                         const Ids& wanted)) {
  std::vector<DeviceSample> samples;
  for (auto rest = scan::after(output, kStamp); rest; rest = scan::after(*rest, kStamp)) {
    std::string_view text = rest->substr(0, rest->find(kStamp));
    const std::optional<Number> seconds = scan::take_plain_number(text);
    if (!seconds) continue;
    const Ids wanted = formats::split_list(text.substr(0, text.find('\n')), ",");
    for (DeviceSample& sample : read(text, wanted)) {
      if (std::ranges::count(wanted, sample.device) == 0) continue;
      sample.seconds += seconds->value;
      samples.push_back(std::move(sample));
    }
  }
  return samples;
}

}  // namespace runbench::devices
