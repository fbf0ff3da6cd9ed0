#include "suite/labels.hpp"

#include <fmt/format.h>

#include "formats/json.hpp"
#include "system/secrets.hpp"

namespace runbench::suite {

void PublicLabels::add(const Value& params, const Value& settings) {
  if (!params.is_map()) return;
  const Value labels = system::Secrets().with(settings).redacted_tree(params);
  for (const auto& [name, label] : labels.map()) {
    if (label == params[name]) continue;
    const std::string original = formats::to_json(params[name]);
    redacted_[{name, original}] = label;
    originals_[{name, formats::to_json(label)}].insert(original);
  }
}

Value PublicLabels::of(Value params) const {
  if (redacted_.empty() || !params.is_map()) return params;
  for (auto& [name, value] : params.edit_map()) {
    const std::string original = formats::to_json(value);
    if (!redacted_.contains({name, original})) continue;
    value = redacted_.at({name, original});
    const std::set<std::string>& alike = originals_.at({name, formats::to_json(value)});
    const auto number = std::distance(alike.begin(), alike.find(original)) + 1;
    if (number > 1 && value.is_scalar()) value = fmt::format("{} #{}", value.text(), number);
  }
  return params;
}

}  // namespace runbench::suite
