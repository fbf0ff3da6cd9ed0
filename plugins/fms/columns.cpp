#include "columns.hpp"

#include <algorithm>
#include <cmath>

#include "formats/csv.hpp"
#include "formats/text.hpp"

namespace runbench::fms {

bool includes(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

bool is_incidental(std::string_view setting) {
  return setting == "output_dir" || setting == "training_data_path" ||
         setting == "acceleration_framework_config_file";
}

std::optional<double> column_value(const Figures& figures, std::string_view column) {
  constexpr double kMibPerGib = 1024;
  const auto growth = value_of(figures, "sampled_memory_growth");
  return column == kSampledMemory && growth ? *growth * kMibPerGib : value_of(figures, column);
}

Value by_value(const Value& cell) {
  if (!cell.is_scalar()) return cell;
  if (const auto number = cell.if_number(); number && std::isfinite(*number)) return *number;
  const std::string word = formats::lower_case(cell.text());
  return word == "true" || word == "false" ? Value(word == "true") : cell;
}

std::string csv_row(const Value::List& cells) {
  std::vector<std::string> texts;
  for (const Value& cell : cells)
    texts.push_back(cell.is_null() ? "" : formats::inert_cell(cell.text()));
  return formats::csv_line(texts);
}

}  // namespace runbench::fms
