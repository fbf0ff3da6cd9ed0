#include "columns.hpp"

#include <algorithm>
#include <cmath>

#include "formats/text.hpp"

namespace runbench::fms {

bool includes(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

bool is_incidental(std::string_view setting) {
  return setting == "output_dir" || setting == "training_data_path" ||
         setting == "acceleration_framework_config_file";
}

std::optional<double> column_value(const RunResult& run, std::string_view column) {
  if (const auto own = value_of(run.metrics, column)) return own;
  const auto scaled = [&](const char* name, double factor) {
    const auto value = value_of(run.metrics, name);
    return value ? std::optional(*value * factor) : std::nullopt;
  };
  const auto from_log = [&](const char* name, double factor) {
    const auto found = run.metrics.find(name);
    const bool is_the_same = run.status == Status::ok && found != run.metrics.end() &&
                             found->second.scope.empty() &&
                             found->second.unit == metric_named(name).unit;
    return is_the_same ? scaled(name, factor) : std::nullopt;
  };
  if (column == kSampledMemory) return scaled("sampled_memory_growth", kMibPerGib);
  if (column == kTorchPeakMemory) return from_log("peak_memory", kBytesPerGib);
  if (column == kTokenRate) return from_log("throughput", 1);
  return column == "train_loss" ? from_log("loss", 1) : std::nullopt;
}

Value typed_cell(const Value& cell) {
  if (!cell.is_scalar()) return cell;
  if (const auto number = cell.if_number(); number && std::isfinite(*number)) return *number;
  const std::string word = formats::lower_case(cell.text());
  return word == "true" || word == "false" ? Value(word == "true") : cell;
}

}  // namespace runbench::fms
