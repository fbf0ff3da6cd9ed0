#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "runbench/plugin/sdk.hpp"

namespace runbench::mlperf {
namespace {

using scan::Field;
using scan::is_any_of;

constexpr std::string_view kMarker = ":::MLLOG";

/// Returns how far training had come, in the benchmark's own unit: samples, epochs or steps.
std::optional<Number> progress_in(const scan::Record& metadata) {
  for (const char* name : {"samples_count", "epoch_num", "step_num"}) {
    if (const std::optional<Number> progress = metadata[name]) return Number{progress->value};
  }
  return std::nullopt;
}

void add_measurement(std::string_view name, const Field& value, Samples& out) {
  if (const std::optional<Number> number = value.in("")) {
    out.add(name, *number);
  } else {
    out.unreadable(name, value.is_scalar() ? value.text : "null");
  }
}

Number seconds_between(double start_ms, double stop_ms) { return {(stop_ms - start_ms) / 1000}; }

void add_score(const std::string& name, const Field& value, Samples::Point at, Samples& out) {
  const std::optional<Number> score = value.in("");
  if (!score) return;
  if (at.step == 1)
    out.describe({.name = name, .summary = Summary::last, .detail = true, .curve = true});
  out.add(name, *score, at);
  if (!std::isfinite(score->value)) {
    out.fail(FailureKind::diverged,
             fmt::format("{} is {} at evaluation {}", name, Value(score->value).text(), at.step),
             "try a lower learning rate or a higher precision");
  }
}

/// Reads `:::MLLOG {json}` events. The log holds no training steps, so evaluations stand in for
/// them, counted from 1.
class EventParser final : public LogParser {
 public:
  /// A launcher may put a prefix before an event, and join the events of several ranks in one line.
  void parse(std::string_view line, Samples& out) override {
    for (auto rest = scan::after(line, kMarker); rest; rest = scan::after(*rest, kMarker)) {
      if (!scan::read_json(*rest, record_) || !record_.has("key") || !record_["time_ms"]) {
        out.warn("a damaged :::MLLOG event was skipped");
        continue;
      }
      const Field* value = record_.find("value");
      scan::read_json(record_.text("metadata"), metadata_);
      scan::read_json(record_.text("value"), parts_);
      read({record_.text("key"), record_["time_ms"]->value,
            value != nullptr ? *value : Field{.text = "null"}},
           out);
    }
  }

  void finish(Samples& out) override {
    for (const auto& [key, value] : submission_) out.fact(key, value);
    if (!attempt_.has_stopped) out.cut_short("the log has no run_stop event");
  }

  bool detect(std::string_view line) const override {
    return scan::trimmed(scan::after(line, kMarker).value_or("")).starts_with('{');
  }

 private:
  struct Event {
    std::string_view key;
    double time_ms = 0;
    scan::Field value;
  };

  /// What is known of one run. A log may hold several, and several ranks may log each event.
  struct Attempt {
    std::optional<double> init_ms;
    std::optional<double> start_ms;
    std::optional<double> result_ms;  ///< The time of the last evaluation or `run_stop`.
    std::map<std::string, std::int64_t> evaluations;     ///< The count for each key.
    std::set<std::pair<std::string, double>> evaluated;  ///< Each key and progress so far.
    bool has_stopped = false;
  };

  void read(const Event& event, Samples& out) {
    if (begins_another_run(event)) {
      attempt_ = {};
      out.begin_attempt();
    }
    const std::string_view key = event.key;
    if (key == "init_start" && !attempt_.init_ms) {
      attempt_.init_ms = event.time_ms;
    } else if (key == "init_stop" && attempt_.init_ms) {
      out.add("init_time", seconds_between(*attempt_.init_ms, event.time_ms));
    } else if (key == "run_start" && !attempt_.start_ms) {
      attempt_.start_ms = event.time_ms;
    } else if (key == "run_stop") {
      read_stop(event, out);
    } else if (is_any_of(
                   key, {"eval_accuracy", "eval_error", "eval_loss", "averaged_validation_loss"})) {
      read_evaluation(event, out);
    } else if (is_any_of(key, {"train_samples", "eval_samples", "global_batch_size"})) {
      if (const auto count = event.value.in("")) out.add(key, *count);
    } else if (key == "tracked_stats") {
      read_stats(out);
    } else if (key == "train_loss") {
      add_measurement(key, event.value, out);
    } else if (key.starts_with("submission_") && event.value.is_scalar()) {
      submission_[std::string(key)] = event.value.text;
    }
  }

  /// This goes by the events' own times, because another rank's copy of one may reach the log late.
  bool begins_another_run(const Event& event) const {
    const auto follows = [&](std::optional<double> time_ms) {
      return time_ms && event.time_ms > *time_ms;
    };
    if (event.key == "init_start") return follows(attempt_.start_ms) || follows(attempt_.result_ms);
    return event.key == "run_start" && follows(attempt_.result_ms);
  }

  void read_stats(Samples& out) const {
    for (const Field& stat : parts_) {
      if (stat.key == "throughput") add_measurement(stat.key, stat, out);
      if (stat.key == "loss" || stat.key.ends_with("train_loss"))
        add_measurement("train_loss", stat, out);
    }
  }

  void read_evaluation(const Event& event, Samples& out) {
    const std::string key(event.key);
    const std::optional<Number> progress = progress_in(metadata_);
    if (progress && !attempt_.evaluated.emplace(key, progress->value).second) return;
    attempt_.result_ms = event.time_ms;
    const Samples::Point at{++attempt_.evaluations[key]};
    if (progress) out.add("eval_progress", *progress, at);
    add_score(key, event.value, at, out);
    for (const Field& part : parts_)
      add_score(key + '_' + scan::lower_case(part.key), part, at, out);
  }

  void read_stop(const Event& event, Samples& out) {
    const bool is_repeat = std::exchange(attempt_.has_stopped, true);
    attempt_.result_ms = event.time_ms;
    const Field* status = metadata_.find("status");
    if (status == nullptr || !status->is_scalar()) {
      if (!is_repeat) out.cut_short("run_stop does not say whether the run reached its target");
      return;
    }
    out.fact("status", std::string(status->text));
    if (scan::lower_case(status->text) != "success") {
      out.fail(FailureKind::exit,
               fmt::format("the run stopped short of its target, with status '{}'", status->text));
      return;
    }
    if (attempt_.start_ms && !is_repeat)
      out.add("time_to_train", seconds_between(*attempt_.start_ms, event.time_ms));
    out.complete();
  }

  scan::Record record_;
  scan::Record metadata_;
  scan::Record parts_;  ///< The members of a value that is an object.
  Attempt attempt_;
  /// This outlives an attempt, because a run may name its submission before it starts.
  std::map<std::string, std::string> submission_;
};

Description describe() {
  return {
      .name = "mlperf",
      .summary = "reads the :::MLLOG events of MLPerf Training logs; launches nothing",
      .metrics =
          {
              {.name = "time_to_train",
               .unit = "s",
               .better = Better::lower,
               .summary = Summary::last,
               .required = true},
              // It has no better direction: some benchmarks log a loss or an error rate here.
              {.name = "eval_accuracy", .summary = Summary::last, .curve = true},
              {.name = "train_samples", .summary = Summary::last},
              {.name = "eval_progress", .summary = Summary::last, .detail = true, .curve = true},
              {.name = "eval_samples", .summary = Summary::last, .detail = true},
              {.name = "global_batch_size", .summary = Summary::last, .detail = true},
              {.name = "init_time", .unit = "s", .summary = Summary::max, .detail = true},
              {.name = "throughput", .unit = "samples/s", .detail = true},
          },
      .gates = {{.metric = "time_to_train"}},
  };
}

}  // namespace
}  // namespace runbench::mlperf

RUNBENCH_PLUGIN(runbench::mlperf::describe(), runbench::mlperf::EventParser)
