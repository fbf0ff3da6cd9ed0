#include "metric_specs.hpp"

#include <algorithm>

#include "formats/tree.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin/warmup.hpp"

namespace runbench::command {
namespace {

const std::vector<std::string>& field_names() {
  static const std::vector<std::string> names{"pattern", "json",   "unit",    "better",
                                              "summary", "warmup", "required"};
  return names;
}

/// Converts all three forms of the option to `{NAME: {FIELD: VALUE}}`.
Value fields_by_metric(const Value& metrics) {
  Value all = Value::Map();
  for (const auto& [key, value] : metrics.map()) {
    const std::size_t dot = key.rfind('.');
    const bool names_field =
        dot != std::string::npos && std::ranges::count(field_names(), key.substr(dot + 1)) > 0;
    Value& fields = all.edit(names_field ? key.substr(0, dot) : key);
    if (fields.is_null()) fields = Value(Value::Map()).at(value.where());
    if (value.is_scalar()) {
      fields.set(names_field ? key.substr(dot + 1) : "pattern", value);
    } else {
      for (const auto& [field, member] : value.map()) fields.set(field, member);
    }
  }
  return all;
}

MetricSpec spec_of(const std::string& name, const Value& fields, int warmup) {
  const std::string owner = "metric '" + name + "'";
  formats::check_keys(fields, field_names(), owner, "field");
  const bool is_json = !fields["json"].is_null();
  if (is_json != fields["pattern"].is_null()) {
    throw Error(
        fields.where(),
        owner + (is_json ? " has both 'pattern' and 'json'" : " has neither 'pattern' nor 'json'"),
        "give one, as in {pattern: 'loss: (\\S+)'} or {json: loss}");
  }
  Value plain = fields;
  plain.erase("warmup");
  auto metric = detail::decode<Metric>(plain);
  metric.name = name;
  metric.required = fields["required"].is_null() || metric.required;
  metric.warmup = fields["warmup"].is_null() ? warmup : read_warmup(fields["warmup"]);
  return {std::move(metric), fields[is_json ? "json" : "pattern"], is_json};
}

}  // namespace

std::vector<MetricSpec> read_metric_specs(const Value& metrics, int warmup) {
  std::vector<MetricSpec> specs;
  const Value all = fields_by_metric(metrics);
  for (const auto& [name, fields] : all.map()) specs.push_back(spec_of(name, fields, warmup));
  return specs;
}

}  // namespace runbench::command
