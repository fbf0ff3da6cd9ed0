#include "measure/collector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "measure/metrics.hpp"
#include "runbench/plugin/log_parser.hpp"

namespace runbench::measure {
namespace {

constexpr std::size_t kMaxWarnings = 20;

}  // namespace

void Collector::begin_file(std::string name, bool is_console) {
  file_ = std::move(name);
  is_console_ = is_console;
}

void Collector::take(std::span<const runbench_sample> samples) {
  const std::size_t named = metrics_.size();
  attempt_.series.resize(named);
  attempt_.origins.resize(named);
  for (const runbench_sample& sample : samples) {
    if (sample.metric >= named) throw Error("the parser used a metric that it never named");
    const auto phase = static_cast<Phase>(sample.phase);
    const std::int64_t step = std::clamp<std::int64_t>(sample.step, -1, kMaxStep);
    attempt_.series[sample.metric].push_back(
        {sample.value, step, sample.digits, phase == Phase::warmup});
    if (origin_) attempt_.origins[sample.metric].push_back(origin_);
    if (phase == Phase::evaluation) continue;
    if (step >= 0) count_step(step, static_cast<std::int64_t>(sample.line));
    if (!std::isfinite(sample.value)) check_loss(sample);
  }
}

inline void Collector::count_step(std::int64_t step, std::int64_t line) {
  if (is_console_) progress_.last_line = line;
  if (!attempt_.steps.insert(step)) return;
  ++progress_.new_steps;
  if (is_console_)
    progress_.recovered_line =
        std::max(progress_.recovered_line, std::exchange(newest_step_line_, line));
}

/// For a value that is not finite.
void Collector::check_loss(const runbench_sample& sample) {
  const std::string& name = metrics_[sample.metric].name;
  if (attempt_.failure || !name.ends_with(kLoss)) return;
  const std::string when = sample.step >= 0 ? fmt::format(" at step {}", sample.step) : "";
  fail(FailureKind::diverged, fmt::format("the {} is {}{}", name, Value(sample.value).text(), when),
       "try a lower learning rate or a higher precision", static_cast<std::int64_t>(sample.line));
}

void Collector::fail(FailureKind kind, std::string message, std::string hint, std::int64_t line) {
  if (!attempt_.failure)
    attempt_.failure = {kind, std::move(message), std::move(hint), file_, line};
}

void Collector::begin_attempt(std::int64_t line) {
  if (is_console_) {
    if (!attempt_.steps.empty())
      abandoned_.push_back({progress_.recovered_line, line, attempt_.failure});
    if (!attempt_.steps.empty() || restart_line_ > 0) restart_line_ = line;
    progress_ = {.new_steps = progress_.new_steps, .recovered_line = line};
  }
  attempt_ = {};
}

void Collector::take(const detail::Event& event) {
  using Kind = detail::Event::Kind;
  std::vector<std::string>& warnings = attempt_.warnings;
  switch (event.kind) {
    case Kind::name:
      metrics_.push_back(described_.contains(event.text)
                             ? described_[event.text]
                             : Metric{.name = event.text, .detail = true});
      break;
    case Kind::metric:
      if (!event.metric) break;
      described_[event.metric->name] = *event.metric;
      std::ranges::replace_if(
          metrics_, [&](const Metric& known) { return known.name == event.metric->name; },
          *event.metric);
      break;
    case Kind::failure:
      fail(event.failure.value_or(FailureKind::exit), event.text, event.hint, event.line);
      break;
    case Kind::warning:
      if (warnings.size() < kMaxWarnings && std::ranges::count(warnings, event.text) == 0)
        warnings.push_back(event.text);
      break;
    case Kind::attempt: begin_attempt(event.line); break;
    case Kind::complete:
      attempt_.complete = true;
      if (is_console_) progress_.closing_line = event.line;
      break;
    case Kind::fact: attempt_.facts[event.text] = event.value; break;
    case Kind::cut_short: attempt_.cut_short = event.text; break;
  }
}

std::vector<std::string> Collector::warnings() const {
  std::vector<std::string> warnings = attempt_.warnings;
  if (restart_line_ > 0) {
    warnings.push_back(fmt::format(
        "the job started again at line {}; the steps before it were left out", restart_line_));
  }
  return warnings;
}

}  // namespace runbench::measure
