#include "suite/gates.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "formats/tree.hpp"
#include "formats/units.hpp"
#include "measure/metrics.hpp"

namespace runbench::suite {

std::vector<Gate> default_gates(const Description& plugin, const std::vector<Metric>& metrics) {
  if (!plugin.gates.empty()) return plugin.gates;
  std::vector<Gate> gates;
  for (const Metric& metric : metrics) {
    if (metric.better && !metric.detail &&
        std::ranges::count(gates, metric.name, &Gate::metric) == 0)
      gates.push_back({metric.name});
  }
  if (gates.empty()) gates.push_back({measure::kWallTime});
  return gates;
}

std::vector<Gate> adjusted_gates(std::vector<Gate> gates, const Value& document,
                                 const std::vector<std::string>& known) {
  const Value& common = document["margin"];
  const double margin = common.is_null() ? Gate().margin : formats::parse_fraction(common);
  for (Gate& gate : gates) gate.margin = common.is_null() ? gate.margin : margin;

  formats::check_keys(document["gates"], known, "this suite", "metric");
  for (const auto& [metric, setting] : document["gates"].map()) {
    auto gate = std::ranges::find(gates, metric, &Gate::metric);
    if (gate == gates.end()) gate = gates.insert(gate, {metric, margin});
    if (setting.is_map()) {
      formats::check_keys(setting, {"margin", "two_sided"}, "a gate");
      if (!setting["margin"].is_null()) gate->margin = formats::parse_fraction(setting["margin"]);
      if (!setting["two_sided"].is_null()) gate->two_sided = setting["two_sided"].boolean();
    } else if (!setting.if_number() && setting.if_boolean() == false) {
      gates.erase(gate);
    } else {
      gate->margin = formats::parse_fraction(setting);
    }
  }
  return gates;
}

Value gates_document(const std::vector<Gate>& gates) {
  Value document = Value::Map();
  for (const Gate& gate : gates) {
    document.edit(gate.metric).set("margin", fmt::format("{:.10g}%", gate.margin * 100));
    if (gate.two_sided) document.edit(gate.metric).set("two_sided", true);
  }
  return document;
}

}  // namespace runbench::suite
