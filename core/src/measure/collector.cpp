#include "measure/collector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "measure/metrics.hpp"
#include "measure/sources.hpp"
#include "measure/speed.hpp"
#include "runbench/plugin/log_parser.hpp"

namespace runbench::measure {
namespace {

constexpr std::size_t kMaxWarnings = 20;

}  // namespace

void Collector::begin_file(std::string name, bool is_console) {
  file_ = *files_.insert(std::move(name)).first;
  is_console_ = is_console;
}

void Collector::take(std::span<const runbench_sample> samples, std::span<const double> times) {
  const std::size_t named = metrics_.size();
  attempt_.series.resize(named);
  attempt_.origins.resize(named);
  attempt_.counts.resize(named);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const runbench_sample& sample = samples[i];
    if (sample.metric >= named) throw Error("the parser used a metric that it never named");
    const auto phase = static_cast<Phase>(sample.phase);
    const std::int64_t step = std::clamp<std::int64_t>(sample.step, -1, kMaxStep);
    keep(sample, step);
    const double time = times.empty() ? NAN : times[i];
    if (step >= 0) look_for_pauses(sample, step, time);
    if (phase == Phase::evaluation) {
      take_evaluation(sample, step);
      continue;
    }
    const auto line = static_cast<std::int64_t>(sample.line);
    attempt_.check.add(sample.metric, metrics_[sample.metric].name, sample.value,
                       {file_, line, step});
    const std::uint64_t steps_before = progress_.new_steps;
    if (step >= 0 && attempt_.counts[sample.metric].goes_back_to(step)) note_count_going_back();
    if (step >= 0) count_step(step, line);
    if (step >= 0) time_step(step, time, phase);
    if (progress_.new_steps > steps_before) attempt_.check.count_step(sample.metric);
    if (!std::isfinite(sample.value)) fail_if_loss(sample);
  }
}

inline void Collector::time_step(std::int64_t step, double time, Phase phase) {
  // The parser's own step time wins, so the computed one would only take memory.
  if (step_time_index_ && !attempt_.series[*step_time_index_].empty()) return;
  attempt_.timer.add(step, time, records_are_steps_, [&](std::int64_t timed, double milliseconds) {
    attempt_.step_times.push_back({milliseconds, timed, 0, phase == Phase::warmup});
    if (origin_) attempt_.step_time_origins.push_back(origin_);
  });
}

inline void Collector::look_for_pauses(const runbench_sample& sample, std::int64_t step,
                                       double time) {
  if (sample.metric == step_time_index_) {
    attempt_.pauses_of_time.add_record(step, sample.value, time, warmup_);
  } else if (sample.metric == throughput_index_) {
    attempt_.pauses_of_rate.add_record(step, sample.value, time, warmup_);
  } else if (static_cast<Phase>(sample.phase) != Phase::evaluation) {
    return;
  } else if (sample.metric == uncounted_index_) {
    attempt_.pauses_of_time.allow_uncounted(std::fmax(sample.value, 0));
    attempt_.pauses_of_rate.allow_uncounted(std::fmax(sample.value, 0));
  } else if (std::isfinite(time)) {
    attempt_.pauses_of_rate.add_evaluation(step, time);
  }
}

void Collector::leave_out_clock_jump(double wall_seconds) {
  attempt_.pauses_of_time.limit_to(wall_seconds);
  attempt_.pauses_of_rate.limit_to(wall_seconds);
  const std::optional<double> inflated = attempt_.timer.time_in_jump(wall_seconds);
  if (!inflated) return;
  const Series times = std::exchange(attempt_.step_times, {});
  const Origins origins = std::exchange(attempt_.step_time_origins, {});
  std::size_t index = 0;
  for (const Sample& sample : times) {
    if (sample.value != *inflated) {
      attempt_.step_times.push_back(sample);
      if (index < origins.size()) attempt_.step_time_origins.push_back(origins[index]);
    }
    ++index;
  }
}

void Collector::add_step_times() {
  // A parser that chooses among a log's fields names the timestamps too, if it wants them used.
  const auto names_field_of = [&](const char* metric) {
    return attempt_.facts.contains(std::string(kFieldFact) + metric);
  };
  if (attempt_.step_times.empty() || has_values(kStepTime) ||
      (names_field_of(kThroughput) && !names_field_of(kStepTime)))
    return;
  attempt_.rounding =
      undo_rounding(attempt_.step_times, attempt_.timer.resolution(), records_are_steps_);
  attempt_.series.resize(metrics_.size());
  attempt_.origins.resize(metrics_.size());
  if (has_values(kUncountedSteps))
    attempt_.counted_share = counted_share(attempt_.step_times, attempt_.series[*uncounted_index_]);
  attempt_.series.push_back(std::move(attempt_.step_times));
  attempt_.origins.push_back(std::move(attempt_.step_time_origins));
  const auto described = described_.find(kStepTime);
  metrics_.push_back(described != described_.end() ? described->second
                                                   : Metric{.name = kStepTime, .detail = true});
  metrics_.back().unit = "ms";
}

/// A trainer that cannot read its device's memory prints 0, which is not a measurement.
[[gnu::always_inline]] inline void Collector::keep(const runbench_sample& sample,
                                                   std::int64_t step) {
  if (sample.value == 0 && metrics_[sample.metric].name == kPeakMemory) {
    attempt_.has_zero_memory = true;
    return;
  }
  attempt_.series[sample.metric].push_back(
      {sample.value, step, sample.digits, static_cast<Phase>(sample.phase) == Phase::warmup});
  if (origin_) attempt_.origins[sample.metric].push_back(origin_);
}

/// An evaluation that advances is not a training step, but it shows that the job has not stalled.
void Collector::take_evaluation(const runbench_sample& sample, std::int64_t step) {
  if (step > attempt_.evaluated_step && !attempt_.steps.empty()) ++progress_.new_steps;
  attempt_.evaluated_step = std::max(attempt_.evaluated_step, step);
  const std::string& name = metrics_[sample.metric].name;
  if (!name.ends_with(kLoss)) return;
  if (step > std::exchange(attempt_.step_of_evaluated_loss, step))
    attempt_.check.add_evaluation(sample.value,
                                  {file_, static_cast<std::int64_t>(sample.line), step});
  attempt_.facts.erase(kLossStateFact + name);
  if (std::isfinite(sample.value)) return;
  attempt_.facts[kLossStateFact + name] = kEndsNotFinite;
  warn(fmt::format("{} is {}", name, std::isnan(sample.value) ? "NaN" : "infinite"));
}

void Collector::take_unreadable(const detail::Event& event) {
  const auto known = indices_.find(event.text);
  if (known == indices_.end()) throw Error("the parser used a metric that it never named");
  attempt_.check.add_unreadable(known->second, event.text, event.value, {file_, event.line});
}

inline void Collector::count_step(std::int64_t step, std::int64_t line) {
  if (is_console_) progress_.last_line = line;
  if (!attempt_.steps.insert(step)) return;
  ++progress_.new_steps;
  if (is_console_)
    progress_.recovered_line =
        std::max(progress_.recovered_line, std::exchange(newest_step_line_, line));
}

void Collector::fail_if_loss(const runbench_sample& sample) {
  const std::string& name = metrics_[sample.metric].name;
  if (attempt_.failure || !name.ends_with(kLoss)) return;
  const std::string when = sample.step >= 0 ? fmt::format(" at step {}", sample.step) : "";
  fail(FailureKind::diverged, fmt::format("the {} is {}{}", name, Value(sample.value).text(), when),
       "try a lower learning rate or a higher precision", static_cast<std::int64_t>(sample.line));
}

void Collector::fail(FailureKind kind, std::string message, std::string hint, std::int64_t line) {
  if (!attempt_.failure)
    attempt_.failure = {kind, std::move(message), std::move(hint), std::string(file_), line};
}

void Collector::warn(const std::string& message) {
  std::vector<std::string>& warnings = attempt_.warnings;
  if (warnings.size() < kMaxWarnings && std::ranges::count(warnings, message) == 0)
    warnings.push_back(message);
}

void Collector::note_count_going_back() {
  attempt_.timer.interrupt();
  attempt_.pauses_of_time.interrupt();
  attempt_.pauses_of_rate.interrupt();
  if (is_console_) restarts_.push_back({progress_.recovered_line});
}

void Collector::begin_attempt(std::int64_t line) {
  if (is_console_) {
    if (!attempt_.steps.empty()) restarts_.push_back({progress_.recovered_line, attempt_.failure});
    if (!attempt_.steps.empty() || restart_line_ > 0) restart_line_ = line;
    progress_ = {.new_steps = progress_.new_steps, .recovered_line = line};
  }
  attempt_ = {};
}

void Collector::take(const detail::Event& event) {
  using Kind = detail::Event::Kind;
  switch (event.kind) {
    case Kind::name:
      indices_[event.text] = static_cast<std::uint32_t>(metrics_.size());
      if (event.text == kStepTime) step_time_index_ = indices_[event.text];
      if (event.text == kUncountedSteps) uncounted_index_ = indices_[event.text];
      if (event.text == kThroughput) throughput_index_ = indices_[event.text];
      metrics_.push_back(described_.contains(event.text)
                             ? described_[event.text]
                             : Metric{.name = event.text, .detail = true});
      break;
    case Kind::metric:
      if (!event.metric) break;
      described_[event.metric->name] = *event.metric;
      if (const auto known = indices_.find(event.metric->name); known != indices_.end())
        metrics_[known->second] = *event.metric;
      break;
    case Kind::failure:
      fail(event.failure.value_or(FailureKind::exit), event.text, event.hint, event.line);
      break;
    case Kind::warning: warn(event.text); break;
    case Kind::unreadable: take_unreadable(event); break;
    case Kind::count_back: note_count_going_back(); break;
    case Kind::attempt: begin_attempt(event.line); break;
    case Kind::complete:
      attempt_.complete = true;
      if (is_console_) progress_.closing_line = event.line;
      break;
    case Kind::discard:
      attempt_ = {};
      progress_.closing_line = 0;
      break;
    case Kind::reopen:
      attempt_.complete = false;
      progress_.closing_line = 0;
      break;
    case Kind::fact: attempt_.facts[event.text] = event.value; break;
    case Kind::cut_short: attempt_.cut_short = event.text; break;
  }
}

bool Collector::has_values(std::string_view metric) const {
  const auto known = indices_.find(metric);
  return known != indices_.end() && known->second < attempt_.series.size() &&
         !attempt_.series[known->second].empty();
}

std::vector<std::string> Collector::warnings() const {
  std::vector<std::string> warnings = attempt_.warnings;
  for (std::string& warning : attempt_.check.warnings()) warnings.push_back(std::move(warning));
  if (attempt_.has_zero_memory && !has_values(kPeakMemory))
    warnings.emplace_back("the log gives a peak memory of 0, so memory was not measured");
  if (restart_line_ > 0) {
    warnings.push_back(fmt::format(
        "the job started again at line {}; the steps before it were left out", restart_line_));
  }
  return warnings;
}

}  // namespace runbench::measure
