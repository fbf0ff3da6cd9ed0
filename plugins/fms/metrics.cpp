#include "metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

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
void add_torch_memory(scan::Record& closing) {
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
  closing.add(kTorchMemory).number = Number{most};
  closing.add(kTorchPeakMemory).number = Number{peak};
  closing.add("peak_memory").number = Number{peak / kBytesPerGib};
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
  const std::string lower = scan::lower_case(name);
  const auto is_in_name = [&](const char* word) { return scan::contains(lower, word); };
  constexpr std::array kNotInUse{"total", "avail", "free", "capacity", "cpu", "host", "rss"};
  if (!is_in_name("mem") || std::ranges::any_of(kNotInUse, is_in_name)) return {};
  constexpr std::string_view kSeparators = " _/()[]";
  const std::string words = lower.substr(0, lower.find_last_not_of(kSeparators) + 1);
  const std::string last = words.substr(words.find_last_of(kSeparators) + 1);
  return scan::is_memory_unit(last) ? last : "";
}

RecordKind kind_of(const scan::Record& record) {
  if (record["train_loss"] && record["train_runtime"]) return RecordKind::closing;
  if (record["loss"]) return RecordKind::step;
  const auto evaluates = [](const scan::Field& field) {
    return field.number && field.key.starts_with("eval_") && field.key.ends_with("loss");
  };
  if (std::ranges::any_of(record, evaluates)) return RecordKind::evaluation;
  const bool is_step = record["epoch"] && (record["grad_norm"] || record["learning_rate"]);
  return is_step || record.has("loss") ? RecordKind::step_without_loss : RecordKind::other;
}

void add_derived_figures(scan::Record& closing) {
  const std::optional<Number> loss = closing["train_loss"];
  closing.add("loss").number = loss;
  if (const auto rate = closing["train_steps_per_second"]; rate && rate->value > 0)
    closing.add("step_time").number = Number{1000 / rate->value, rate->digits};
  add_torch_memory(closing);
}

std::optional<std::string> divergence(const scan::Record& record, RecordKind kind) {
  const auto loss = record[kind == RecordKind::closing ? "train_loss" : "loss"];
  if (!loss) return std::nullopt;
  if (!std::isfinite(loss->value)) return "the loss is " + Value(loss->value).text();
  // A norm that is not finite proves nothing alone: fp16 loss scaling skips such steps.
  const auto norm = record["grad_norm"];
  if (loss->value != 0 || !norm || std::isfinite(norm->value)) return std::nullopt;
  return fmt::format("grad_norm is {} and the loss is 0, which is how the Trainer shows a NaN loss",
                     Value(norm->value).text());
}

}  // namespace runbench::fms
