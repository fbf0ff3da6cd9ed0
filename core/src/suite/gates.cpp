#include "suite/gates.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/text.hpp"
#include "measure/metrics.hpp"
#include "measure/sources.hpp"
#include "measure/speed.hpp"

namespace runbench::suite {
namespace {

/// A curve that moves either way is numerically different, so such a gate is two-sided by default.
void adjust(Gate& gate, const GateSetting& setting) {
  gate.required = true;
  gate.automatic = false;
  gate.margin = setting.margin.value_or(gate.margin);
  if (setting.every_step) gate.two_sided = gate.every_step = *setting.every_step;
  gate.two_sided = setting.two_sided.value_or(gate.two_sided);
}

void refuse_to_drop_sustained_speed(const GateSetting& setting) {
  if (const auto source = measure::sustained_source(setting.metric)) {
    throw Error(setting.where,
                fmt::format("'{}' is judged by the gate of '{}'", setting.metric,
                            setting.metric == measure::kStepRate ? measure::kThroughput : *source),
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

std::vector<Metric> automatic_metrics() {
  using namespace measure;
  return {{kThroughput},
          {kStepTime},
          {kEpochTime},
          {kLoss},
          {kPeakMemory},
          {kDataWait},
          {.name = kFinalEvaluationTime, .summary = Summary::last, .detail = true}};
}

std::vector<Gate> automatic_gates() {
  using namespace measure;
  std::vector<Gate> gates{{kThroughput}, {kStepTime},   {kEpochTime},
                          {kLoss},       {kPeakMemory}, {kWallTime}};
  gates.push_back({kFinalEvaluationTime, 0.5});
  for (Gate& gate : gates) gate.automatic = true;
  return gates;
}

bool applies_to(const Gate& gate, const Figures& base) {
  using namespace measure;
  if (!gate.automatic) return true;
  if (gate.metric == kPeakHostMemory) return !value_of(base, kPeakMemory);
  if (gate.metric != kWallTime) return value_of(base, gate.metric).has_value();
  // A speed with no other sign of training may be that of a download's progress bar.
  const bool has_logged_training =
      value_of(base, kLoss) &&
      (value_of(base, kThroughput) || value_of(base, kStepTime) || value_of(base, kEpochTime));
  return !has_logged_training && !value_of(base, probe_name(kStepTime));
}

std::vector<Gate> settled_gates(const Results& results) {
  std::vector<Gate> gates = results.gates;
  std::erase_if(gates, [&](const Gate& gate) {
    return gate.automatic && std::ranges::none_of(results.cases, [&](const CaseResult& result) {
             return result.status == Status::ok && applies_to(gate, result.metrics);
           });
  });
  return gates;
}

std::vector<Gate> adjusted_gates(std::vector<Gate> gates, const Judging& judging,
                                 const std::vector<std::string>& known) {
  for (Gate& gate : gates) gate.margin = judging.margin.value_or(gate.margin);
  for (const GateSetting& setting : judging.gates) {
    if (std::ranges::count(known, setting.metric) == 0) {
      throw Error(setting.where, fmt::format("this benchmark has no metric '{}'", setting.metric),
                  formats::suggest(setting.metric, known));
    }
    auto gate = std::ranges::find(gates, setting.metric, &Gate::metric);
    if (gate == gates.end())
      gate = gates.insert(gate, {setting.metric, judging.margin.value_or(Gate().margin)});
    adjust(*gate, setting);
    if (!setting.is_off) continue;
    refuse_to_drop_sustained_speed(setting);
    gates.erase(gate);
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
