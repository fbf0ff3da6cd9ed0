#include "parser.hpp"

#include <fmt/format.h>

#include <cmath>

#include "formats/quantity.hpp"
#include "formats/text.hpp"

namespace runbench::mlperf {
namespace {

bool is_evaluation(std::string_view key) {
  return key == "eval_accuracy" || key == "eval_error" || key == "eval_loss" ||
         key == "averaged_validation_loss";
}

bool is_count(std::string_view key) {
  return key == "train_samples" || key == "eval_samples" || key == "global_batch_size";
}

std::optional<Number> number_in(const Value& value) {
  return value.is_scalar() ? formats::number_in(value.text()) : std::nullopt;
}

void add_measurement(std::string_view name, const Value& value, Samples& out) {
  if (const std::optional<Number> number = number_in(value)) {
    out.add(name, *number);
  } else {
    out.unreadable(name, value.is_scalar() ? value.text() : "null");
  }
}

void add_stats(const Value& stats, Samples& out) {
  for (const auto& [key, value] : stats.map()) {
    if (key == "throughput") add_measurement(key, value, out);
    if (key == "loss" || key.ends_with("train_loss")) add_measurement("train_loss", value, out);
  }
}

Number seconds_between(double start_ms, double stop_ms) { return {(stop_ms - start_ms) / 1000}; }

void add_score(const std::string& name, const Value& value, Samples::Point at, Samples& out) {
  const std::optional<Number> score = number_in(value);
  if (!score) return;
  if (at.step == 1)
    out.describe({.name = name, .summary = Summary::last, .detail = true, .curve = true});
  out.add(name, *score, at);
  if (!std::isfinite(score->value)) {
    out.fail(FailureKind::diverged,
             fmt::format("{} is {} at evaluation {}", name, value.text(), at.step),
             "try a lower learning rate or a higher precision");
  }
}

}  // namespace

bool EventParser::detect(std::string_view line) const {
  return scan::trimmed(scan::after(line, kMarker).value_or("")).starts_with('{');
}

/// A launcher may put a prefix before an event, and glue those of several ranks together.
void EventParser::parse(std::string_view line, Samples& out) {
  for (auto rest = scan::after(line, kMarker); rest; rest = scan::after(*rest, kMarker)) {
    if (const std::optional<Event> event = read_event(*rest)) {
      read(*event, out);
    } else {
      out.warn("a damaged :::MLLOG event was skipped");
    }
  }
}

void EventParser::read(const Event& event, Samples& out) {
  if (begins_another_run(event)) {
    attempt_ = {};
    out.begin_attempt();
  }
  const std::string& key = event.key;
  if (key == "init_start" && !attempt_.init_ms) {
    attempt_.init_ms = event.time_ms;
  } else if (key == "init_stop" && attempt_.init_ms) {
    out.add("init_time", seconds_between(*attempt_.init_ms, event.time_ms));
  } else if (key == "run_start" && !attempt_.start_ms) {
    attempt_.start_ms = event.time_ms;
  } else if (key == "run_stop") {
    read_stop(event, out);
  } else if (is_evaluation(key)) {
    read_evaluation(event, out);
  } else if (is_count(key)) {
    if (const auto count = number_in(event.value)) out.add(key, *count);
  } else if (key == "tracked_stats" && event.value.is_map()) {
    add_stats(event.value, out);
  } else if (key == "train_loss") {
    add_measurement(key, event.value, out);
  } else if (key.starts_with("submission_") && event.value.is_scalar()) {
    submission_[key] = event.value.text();
  }
}

/// Goes by the events' own times, since another rank's copy of one may reach the log late.
bool EventParser::begins_another_run(const Event& event) const {
  const auto follows = [&](std::optional<double> time_ms) {
    return time_ms && event.time_ms > *time_ms;
  };
  if (event.key == "init_start") return follows(attempt_.start_ms) || follows(attempt_.result_ms);
  return event.key == "run_start" && follows(attempt_.result_ms);
}

void EventParser::read_evaluation(const Event& event, Samples& out) {
  const std::optional<double> progress = event.progress();
  if (progress && !attempt_.evaluated.emplace(event.key, *progress).second) return;
  attempt_.result_ms = event.time_ms;
  const Samples::Point at{++attempt_.evaluations[event.key]};
  if (progress) out.add("eval_progress", {*progress}, at);
  if (!event.value.is_map()) return add_score(event.key, event.value, at, out);
  for (const auto& [part, score] : event.value.map())
    add_score(event.key + '_' + formats::lower_case(part), score, at, out);
}

void EventParser::read_stop(const Event& event, Samples& out) {
  const bool is_repeat = std::exchange(attempt_.has_stopped, true);
  attempt_.result_ms = event.time_ms;
  const Value& status = event.metadata["status"];
  if (!status.is_scalar()) {
    if (!is_repeat) out.cut_short("run_stop does not say whether the run reached its target");
    return;
  }
  out.fact("status", status.text());
  if (formats::lower_case(status.text()) != "success") {
    out.fail(FailureKind::exit,
             fmt::format("the run stopped short of its target, with status {}", status.quoted()));
    return;
  }
  if (attempt_.start_ms && !is_repeat)
    out.add("time_to_train", seconds_between(*attempt_.start_ms, event.time_ms));
  out.complete();
}

void EventParser::finish(Samples& out) {
  for (const auto& [key, value] : submission_) out.fact(key, value);
  if (!attempt_.has_stopped) out.cut_short("the log has no run_stop event");
}

}  // namespace runbench::mlperf
