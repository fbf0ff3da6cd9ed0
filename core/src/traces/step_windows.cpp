#include "traces/step_windows.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <tuple>

#include "measure/robust.hpp"

namespace runbench::traces {
namespace {

Nanoseconds length_of(const StepWindow& window) { return window.end - window.start; }

std::optional<std::int64_t> marker_number(std::string_view name) {
  name.remove_prefix(std::min(kStepMarker.size(), name.size()));
  std::int64_t number = 0;
  const auto result = std::from_chars(name.data(), name.data() + name.size(), number);
  return result.ec == std::errc{} ? std::optional(number) : std::nullopt;
}

/// A profiler that is stopped just after a step leaves one more marker, with nothing in it.
bool ends_in_stub(const std::vector<StepWindow>& windows) {
  constexpr Nanoseconds kShorterBy = 10;
  return windows.size() > 1 &&
         std::all_of(windows.begin(), windows.end() - 1, [&](const StepWindow& window) {
           return length_of(windows.back()) < length_of(window) / kShorterBy;
         });
}

StepWindows marked_steps(const Trace& trace) {
  StepWindows steps;
  for (const TraceEvent& event : trace.host) {
    if (event.kind != EventKind::step || event.end == event.start) continue;
    const std::string& name = trace.names[event.name];
    const auto number = marker_number(name);
    if (trace.last_step && (!name.ends_with(kProbeMarkerEnd) || number > trace.last_step)) continue;
    if (!steps.windows.empty()) {
      StepWindow& previous = steps.windows.back();
      if (event.owner != steps.thread || event.end <= previous.end) continue;
      previous.end = std::min(previous.end, event.start);
    }
    steps.thread = event.owner;
    steps.windows.push_back({event.start, event.end, number});
  }
  if (ends_in_stub(steps.windows)) steps.windows.pop_back();
  return steps;
}

StepWindow whole_trace(const Trace& trace) {
  StepWindow whole{INT64_MAX, INT64_MIN};
  for (const std::deque<TraceEvent>* events : {&trace.host, &trace.device}) {
    for (const TraceEvent& event : *events)
      whole = {std::min(whole.start, event.start), std::max(whole.end, event.end)};
  }
  return whole;
}

/// The times at which one optimizer ended its steps, or one loader began its fetches.
struct Boundaries {
  std::vector<Nanoseconds> times;
  std::uint32_t thread = 0;
  bool is_loader = false;
};

/// A step may have several fetches or several optimizer steps, so the rarest of them marks it.
std::optional<Boundaries> rarest_boundaries(const Trace& trace) {
  std::map<std::pair<std::uint32_t, NameId>, Boundaries> found;
  for (const TraceEvent& event : trace.host) {
    const bool is_loader = event.kind == EventKind::loader;
    if (!is_loader && !trace.names[event.name].starts_with(kOptimizerStep)) continue;
    Boundaries& own = found[{event.owner, event.name}];
    own.thread = event.owner;
    own.is_loader = is_loader;
    // A subclass that calls its parent's step gives a nested event of the same name.
    if (own.times.empty() || event.start >= own.times.back())
      own.times.push_back(is_loader ? event.start : event.end);
  }
  std::erase_if(found, [](const auto& entry) { return entry.second.times.size() < 2; });
  if (found.empty()) return std::nullopt;
  // Of two optimizers, the later one ends the step.
  const auto rarity = [](const auto& entry) {
    return std::tuple(entry.second.times.size(), entry.second.is_loader, -entry.second.times[0]);
  };
  return std::ranges::min_element(found, {}, rarity)->second;
}

/// The time before the first boundary and after the last counts only if it looks like a step.
std::vector<StepWindow> windows_between(const std::vector<Nanoseconds>& times, StepWindow whole) {
  constexpr double kTolerance = 0.25;
  std::vector<StepWindow> windows;
  std::vector<double> lengths;
  for (std::size_t i = 1; i < times.size(); ++i) {
    windows.push_back({times[i - 1], times[i]});
    lengths.push_back(static_cast<double>(length_of(windows.back())));
  }
  const double usual = measure::median(lengths);
  const auto is_step = [&](const StepWindow& window) {
    return std::abs(static_cast<double>(length_of(window)) - usual) < kTolerance * usual;
  };
  if (const StepWindow first{whole.start, times.front()}; is_step(first))
    windows.insert(windows.begin(), first);
  if (const StepWindow last{times.back(), whole.end}; is_step(last)) windows.push_back(last);
  return windows;
}

}  // namespace

std::optional<std::size_t> StepWindows::at(Nanoseconds time) const {
  const auto found = std::ranges::upper_bound(windows, time, {}, &StepWindow::end);
  if (found == windows.end() || time < found->start) return std::nullopt;
  return found - windows.begin();
}

StepWindows find_steps(const Trace& trace) {
  if (StepWindows marked = marked_steps(trace); !marked.windows.empty()) return marked;
  const auto boundaries = rarest_boundaries(trace);
  if (!boundaries)
    return {.windows = {whole_trace(trace)},
            .note = "The trace has no step markers, so all of it counts as one step."};
  return {windows_between(boundaries->times, whole_trace(trace)), boundaries->thread,
          std::string("The trace has no step markers, so its steps were taken from the ") +
              (boundaries->is_loader ? "data loader." : "optimizer.")};
}

}  // namespace runbench::traces
