#include "devices/vendor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/json.hpp"
#include "formats/text.hpp"
#include "runbench/plugin/error.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::devices {
namespace {

constexpr std::string_view kStamp = "sample ";
constexpr const char* kStampScript = R"sh(echo "sample $(date +%s.%N) $1" && shift && exec "$@")sh";

}  // namespace

const std::vector<Vendor>& vendors() {
  static const std::vector<Vendor> all{nvidia(), ascend(), amd_smi(), rocm_smi(), intel(), ipu()};
  return all;
}

std::vector<const Vendor*> vendors_for(const std::string& accelerator) {
  std::vector<const Vendor*> found;
  for (const Vendor& vendor : vendors()) {
    if (accelerator == vendor.name || (accelerator.empty() && vendor.can_confine_jobs()) ||
        (accelerator == "nvidia" && vendor.resource == "gpu"))
      found.push_back(&vendor);
  }
  if (!found.empty()) return found;
  throw Error("the plugin runs on '" + accelerator + "' devices, which this runbench does not know",
              "upgrade runbench");
}

const Vendor& vendor_of(const std::string& accelerator) {
  return *vendors_for(accelerator).front();
}

std::vector<Device> Vendor::numbered(std::vector<Device> listed) const {
  system::Environment env = numbering;
  env.merge(system::current_environment());
  return renumber(std::move(listed), env);
}

std::vector<Filter> Vendor::filters(const system::Environment& job) const {
  return read_filters != nullptr ? read_filters(job) : filters_in(job, visibility_variables);
}

std::vector<Filter> filters_in(const system::Environment& job,
                               const std::vector<std::string>& variables) {
  std::vector<Filter> filters;
  for (const std::string& variable : variables) {
    if (!job.contains(variable)) continue;
    Ids ids = formats::split_list(job.at(variable), ",");
    ids.erase(std::ranges::find_if(ids, [](const std::string& id) { return id.starts_with('-'); }),
              ids.end());
    filters.push_back({variable, std::move(ids)});
  }
  return filters;
}

std::vector<Device> indexed(std::vector<Device> devices) {
  for (std::size_t i = 0; i < devices.size(); ++i) devices[i].id = std::to_string(i);
  return devices;
}

std::optional<std::string> load_on(const DeviceSample& sample) {
  if (!sample.is_working() && sample.memory_mib.value_or(0) <= sample.idle_memory_mib)
    return std::nullopt;
  std::vector<std::string> readings;
  if (sample.memory_mib) readings.push_back(fmt::format("{:.0f} MiB in use", *sample.memory_mib));
  if (sample.utilisation)
    readings.push_back(fmt::format("{:.0f}% utilisation", *sample.utilisation));
  return formats::join(readings, ", ");
}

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
