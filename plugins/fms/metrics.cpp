#include "metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/quantity.hpp"
#include "formats/text.hpp"

namespace runbench::fms {
namespace {

Metric column_metric(const char* name, const char* unit, Better better, bool required = false) {
  return {
      .name = name, .unit = unit, .better = better, .summary = Summary::last, .required = required};
}

Metric detail_metric(std::string_view name, const char* unit, std::optional<Better> better = {}) {
  return {.name = std::string(name),
          .unit = unit,
          .better = better,
          .summary = Summary::last,
          .detail = true};
}

/// The Trainer gives each stage's change in allocated memory, and its peak above where it ended.
void add_torch_memory(const Record& closing, std::vector<Field>& out) {
  const auto before = closing["before_init_mem_gpu"];
  if (!before) return;
  const auto bytes = [&](const std::string& name) {
    return closing[name].value_or(Number()).value;
  };
  double allocated = before->value;
  double most = allocated;
  double peak = allocated;
  for (const std::string stage : {"init", "train"}) {
    allocated += bytes(stage + "_mem_gpu_alloc_delta");
    most = std::max(most, allocated);
    peak = std::max(peak, allocated + bytes(stage + "_mem_gpu_peaked_delta"));
  }
  out.insert(
      out.end(),
      {{kTorchMemory, {most}}, {kTorchPeakMemory, {peak}}, {"peak_memory", {peak / kBytesPerGib}}});
}

}  // namespace

const std::vector<Metric>& described_metrics() {
  static const std::vector<Metric> metrics{
      column_metric("throughput", "tokens/s/GPU", Better::higher),
      column_metric("peak_memory", "GiB", Better::lower),
      column_metric("loss", "", Better::lower, true),
      detail_metric("step_time", "ms", Better::lower),
      detail_metric("train_loss", "", Better::lower),
      detail_metric("train_runtime", "s", Better::lower),
      detail_metric("train_samples_per_second", "samples/s", Better::higher),
      detail_metric("train_steps_per_second", "steps/s", Better::higher),
      detail_metric(kTokenRate, "tokens/s/GPU", Better::higher),
      detail_metric(kTorchMemory, "bytes", Better::lower),
      detail_metric(kTorchPeakMemory, "bytes", Better::lower),
      detail_metric("eval_loss", "", Better::lower),
  };
  return metrics;
}

std::vector<Gate> default_gates() {
  return {
      {"throughput", kDefaultMargin}, {"peak_memory", kDefaultMargin}, {"loss", kDefaultMargin}};
}

Metric metric_named(std::string_view name) {
  const auto found = std::ranges::find(described_metrics(), name, &Metric::name);
  if (found != described_metrics().end()) return *found;
  if (name == kSampledMemory) return detail_metric(name, "MiB", Better::lower);
  const bool is_memory = scan::contains(name, "_mem_cpu") || scan::contains(name, "_mem_gpu");
  return detail_metric(name, is_memory ? "bytes" : "");
}

Figure figure_of(std::string_view name, std::optional<double> value) {
  const Metric metric = metric_named(name);
  return {value, metric.unit, metric.better};
}

std::string device_memory_unit(std::string_view name) {
  const std::string lower = formats::lower_case(name);
  const auto is_in_name = [&](const char* word) { return scan::contains(lower, word); };
  constexpr std::array kNotInUse{"total", "avail", "free", "capacity", "cpu", "host", "rss"};
  if (!is_in_name("mem") || std::ranges::any_of(kNotInUse, is_in_name)) return {};
  const std::vector<std::string> words = formats::split_list(lower, " _/()[]");
  return formats::is_memory_unit(words.back()) ? words.back() : "";
}

std::vector<Field> measurements(const Record& record) {
  const bool is_closing = record.kind() == Record::Kind::closing;
  std::vector<Field> out;
  out.reserve(record.fields.size() + 1);
  for (const Field& field : record.fields) {
    // Elsewhere these two are running totals, which must not pass for the closing record's.
    if (is_closing || (field.name != kTokenRate && field.name != "train_runtime"))
      out.push_back(field);
  }
  if (!is_closing) return out;
  out.push_back({"loss", *record["train_loss"]});
  if (const auto rate = record["train_steps_per_second"]; rate && rate->value > 0)
    out.push_back({"step_time", {1000 / rate->value, rate->digits}});
  add_torch_memory(record, out);
  return out;
}

std::optional<std::string> divergence(const Record& record) {
  const auto loss = record[record.kind() == Record::Kind::closing ? "train_loss" : "loss"];
  if (!loss) return std::nullopt;
  if (!std::isfinite(loss->value)) return "the loss is " + Value(loss->value).text();
  // A norm that is not finite proves nothing alone: fp16 loss scaling skips such steps.
  const auto norm = record["grad_norm"];
  if (loss->value != 0 || !norm || std::isfinite(norm->value)) return std::nullopt;
  return fmt::format("grad_norm is {} and the loss is 0, which is how the Trainer shows a NaN loss",
                     Value(norm->value).text());
}

}  // namespace runbench::fms
