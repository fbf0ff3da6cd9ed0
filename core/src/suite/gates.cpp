#include "suite/gates.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/tree.hpp"
#include "formats/units.hpp"
#include "measure/metrics.hpp"
#include "measure/speed.hpp"

namespace runbench::suite {
namespace {

double margin_of(const Value& value) {
  return value == "exact" ? 0 : formats::parse_fraction(value);
}

/// A curve that moves either way is numerically different, so that is its default.
void adjust(Gate& gate, const Value& fields) {
  formats::check_keys(fields, {"margin", "two_sided", "every_step"}, "a gate");
  if (!fields["margin"].is_null()) gate.margin = margin_of(fields["margin"]);
  if (!fields["every_step"].is_null())
    gate.two_sided = gate.every_step = fields["every_step"].boolean();
  if (!fields["two_sided"].is_null()) gate.two_sided = fields["two_sided"].boolean();
}

void refuse_to_drop_sustained_speed(const std::string& metric, const Value& setting) {
  if (const auto source = measure::sustained_source(metric)) {
    throw Error(setting.where(), fmt::format("'{}' is judged by the gate of '{}'", metric, *source),
                "turn that gate off, or give this metric a margin of its own");
  }
}

}  // namespace

std::vector<Gate> default_gates(const Description& plugin, const std::vector<Metric>& metrics) {
  if (!plugin.gates.empty()) return plugin.gates;
  std::vector<Gate> gates;
  for (const Metric& metric : metrics) {
    if (metric.better && !metric.detail &&
        std::ranges::count(gates, metric.name, &Gate::metric) == 0)
      gates.push_back({metric.name});
  }
  if (metrics.empty()) gates.push_back({measure::kWallTime});
  return gates;
}

std::vector<Gate> adjusted_gates(std::vector<Gate> gates, const Value& document,
                                 const std::vector<std::string>& known) {
  const Value& common = document["margin"];
  const double margin = common.is_null() ? Gate().margin : formats::parse_fraction(common);
  for (Gate& gate : gates) gate.margin = common.is_null() ? gate.margin : margin;

  formats::check_keys(document["gates"], known, "this benchmark", "metric");
  for (const auto& [metric, setting] : document["gates"].map()) {
    auto gate = std::ranges::find(gates, metric, &Gate::metric);
    if (gate == gates.end()) gate = gates.insert(gate, {metric, margin});
    gate->required = true;
    if (setting.is_map()) {
      adjust(*gate, setting);
    } else if (!setting.if_number() && setting.if_boolean() == false) {
      refuse_to_drop_sustained_speed(metric, setting);
      gates.erase(gate);
    } else {
      gate->margin = margin_of(setting);
    }
  }
  return gates;
}

std::vector<std::string> curves_for(const std::vector<Gate>& gates) {
  std::vector<std::string> names;
  for (const Gate& gate : gates) {
    if (gate.every_step) names.push_back(gate.metric);
  }
  return names;
}

Value gates_document(const std::vector<Gate>& gates) {
  Value document = Value::Map();
  for (const Gate& gate : gates) {
    document.edit(gate.metric).set("margin", fmt::format("{:.10g}%", gate.margin * 100));
    if (gate.every_step) document.edit(gate.metric).set("every_step", true);
    if (gate.two_sided != gate.every_step)
      document.edit(gate.metric).set("two_sided", gate.two_sided);
  }
  return document;
}

}  // namespace runbench::suite
