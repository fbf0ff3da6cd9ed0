#include "traces/breakdown.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "formats/text.hpp"
#include "traces/intervals.hpp"
#include "traces/step_windows.hpp"

namespace runbench::traces {
namespace {

constexpr const char* kOutsideOperators = "Python code outside operators";

double milliseconds(Nanoseconds time) { return static_cast<double>(time) / 1e6; }

/// The events that enclose a moment, with the one that began last on top. Nesting is not strict:
/// an optimizer's step can straddle the end of a marker.
class OpenEvents {
 public:
  struct Entry {
    const TraceEvent* event;
    const TraceEvent* operation;  ///< The innermost operator, which may be the event itself.
    const TraceEvent* loader;     ///< The outermost fetch that encloses the event.
  };

  /// Returns the innermost event at that time, or null. The times must not decrease.
  const Entry* at(Nanoseconds time) {
    while (!stack_.empty() && stack_.back().event->end <= time) stack_.pop_back();
    return stack_.empty() ? nullptr : &stack_.back();
  }

  const Entry& open(const TraceEvent& event) {
    Entry entry{&event, nullptr, nullptr};
    if (const Entry* outer = at(event.start)) entry = {&event, outer->operation, outer->loader};
    if (is_operator(event.kind)) entry.operation = &event;
    if (event.kind == EventKind::loader && entry.loader == nullptr) entry.loader = &event;
    return stack_.emplace_back(entry);
  }

 private:
  std::vector<Entry> stack_;
};

/// Tells when and by which operator the device's work was launched.
class Launches {
 public:
  struct Launch {
    Nanoseconds time;
    std::uint32_t correlation;
    NameId operation;
  };

  explicit Launches(const Trace& trace) {
    std::vector<OpenEvents> threads(trace.threads);
    for (const TraceEvent& event : trace.host) {
      if (is_operator(event.kind)) threads[event.owner].open(event);
      if (event.kind != EventKind::runtime_call || event.correlation == 0) continue;
      const OpenEvents::Entry* outer = threads[event.owner].at(event.start);
      const bool is_graph = trace.names[event.name].find("GraphLaunch") != std::string::npos;
      const NameId operation = outer != nullptr ? outer->event->name : kNoName;
      launches_.push_back({event.start, event.correlation, is_graph ? event.name : operation});
    }
    std::ranges::sort(launches_, {}, &Launch::correlation);
  }

  /// Returns nothing for work that was launched before the recording began. Some releases of the
  /// profiler miss launches through the driver, and the call before such a launch gives its time.
  std::optional<Launch> of(const TraceEvent& work) const {
    if (launches_.empty() || work.correlation == 0) return Launch{work.start, 0, kNoName};
    const auto after =
        std::ranges::upper_bound(launches_, work.correlation, {}, &Launch::correlation);
    if (after == launches_.begin()) return std::nullopt;
    const Launch& nearest = *std::prev(after);
    if (nearest.correlation == work.correlation) return nearest;
    return Launch{std::min(nearest.time, work.start), 0, kNoName};
  }

 private:
  std::deque<Launch> launches_;
};

/// Returns for each thread whether the training loop waits for it: the loop's own thread, the one
/// that spends most time in operators, and those of the backward pass.
std::vector<bool> working_threads(const Trace& trace, std::optional<std::uint32_t> loop) {
  std::vector<bool> is_working(trace.threads);
  std::vector<double> operator_time(trace.threads);
  for (const TraceEvent& event : trace.host) {
    if (event.kind != EventKind::operation) continue;
    operator_time[event.owner] += milliseconds(event.end - event.start);
    const std::string& name = trace.names[event.name];
    if (name.starts_with("autograd::engine") || name.ends_with("AccumulateGrad"))
      is_working[event.owner] = true;
  }
  if (loop) is_working[*loop] = true;
  const bool has_operators = loop && operator_time[*loop] > 0;
  if (!has_operators && trace.threads > 0)
    is_working[std::ranges::max_element(operator_time) - operator_time.begin()] = true;
  return is_working;
}

class Splitter {
 public:
  explicit Splitter(const Trace& trace)
      : trace_(trace),
        steps_(find_steps(trace)),
        is_working_(working_threads(trace, steps_.thread)) {}

  Breakdown split() && {
    if (has_device()) {
      split_device_time();
    } else {
      add_empty_steps();
      find_background_collectives();
    }
    split_host_time();
    for (SplitStep& step : result_.steps) assign_remainder(step);
    for (auto& [key, times] : items_) {
      const auto [category, operation, name, is_kernel] = key;
      result_
          .items[{category, trace_.names[operation],
                  name == kNoName ? kOutsideOperators : trace_.names[name], is_kernel}]
          .add(std::exchange(times, {}));
    }
    if (!steps_.note.empty()) result_.notes.insert(steps_.note);
    return std::move(result_);
  }

 private:
  struct Place {
    StepCategory category;
    NameId name;
  };

  bool has_device() const { return !trace_.device.empty(); }

  void add_empty_steps() {
    for (const StepWindow& window : steps_.windows)
      result_.steps.push_back({{window.number, milliseconds(window.end - window.start)}});
  }

  /// The profiler can miss the device's work at the start of a recording, and stops recording it
  /// when its buffers are full. The device would seem idle in those steps.
  void drop_steps_without_device_work(const Launches& launches) {
    std::vector<StepWindow>& windows = steps_.windows;
    std::vector<std::size_t> counts(windows.size());
    for (const TraceEvent& work : trace_.device) {
      const auto launch = launches.of(work);
      if (const auto index = launch ? steps_.at(launch->time) : std::nullopt) ++counts[*index];
    }
    const auto has_work = [](std::size_t count) { return count > 0; };
    auto first = std::ranges::find_if(counts, has_work);
    if (first == counts.end()) return;
    auto end = std::find_if(counts.rbegin(), counts.rend(), has_work).base();
    // The step beside a gap may have lost a part of its work.
    if (first != counts.begin() && end - first > 1 && first[0] < first[1]) ++first;
    if (end != counts.end() && end - first > 1 && end[-1] < end[-2]) --end;
    windows.erase(windows.begin() + (end - counts.begin()), windows.end());
    windows.erase(windows.begin(), windows.begin() + (first - counts.begin()));
    if (windows.size() < counts.size())
      result_.notes.insert(
          fmt::format("The split leaves out {} in which the device's work was not recorded.",
                      formats::counted(counts.size() - windows.size(), "step")));
  }

  /// Streams overlap, so each moment counts once: as compute if any kernel computes, else as
  /// communication, else as a copy.
  void split_device_time() {
    const Launches launches(trace_);
    drop_steps_without_device_work(launches);
    add_empty_steps();
    const Nanoseconds compute =
        add_device_layer(EventKind::kernel, StepCategory::compute, launches);
    const Nanoseconds communication =
        add_device_layer(EventKind::collective_kernel, StepCategory::communication, launches);
    const Nanoseconds memory = add_device_layer(EventKind::copy, StepCategory::memory, launches);
    const Nanoseconds span =
        std::ranges::max(trace_.device, {}, &TraceEvent::end).end - trace_.device.front().start;
    result_.device_totals = {milliseconds(span), milliseconds(compute), milliseconds(communication),
                             milliseconds(memory), milliseconds(span - device_busy_.length())};
  }

  /// Adds one kind of work to `device_busy_`, and returns the time that this adds. The kinds must
  /// come in the order of their enumeration.
  Nanoseconds add_device_layer(EventKind kind, StepCategory category, const Launches& launches) {
    const Intervals earlier_kinds = std::exchange(device_busy_, {});
    Nanoseconds counted_until = trace_.device.front().start;
    for (const TraceEvent& work : trace_.device) {
      if (work.kind <= kind) device_busy_.add(work.start, work.end);
      if (work.kind != kind) continue;
      const Nanoseconds from = std::clamp(counted_until, work.start, work.end);
      add_device_work(work, category, earlier_kinds.uncovered(from, work.end), launches);
      counted_until = std::max(counted_until, work.end);
    }
    return device_busy_.length() - earlier_kinds.length();
  }

  void add_device_work(const TraceEvent& work, StepCategory category, Nanoseconds exposed,
                       const Launches& launches) {
    const auto launch = launches.of(work);
    const auto index = launch ? steps_.at(launch->time) : std::nullopt;
    if (!launch || !index) return;
    SplitStep& step = result_.steps[*index];
    const double duration = milliseconds(work.end - work.start);
    const bool is_kernel = work.kind != EventKind::copy;
    step.split[category] += milliseconds(exposed);
    step.kernels += is_kernel ? 1 : 0;
    step.kernel_time += is_kernel ? duration : 0;
    const NameId operation = work.owner != kNoName ? work.owner : launch->operation;
    ItemTimes& item = items_[{category, operation, work.name, is_kernel}];
    item.add(*index, category == StepCategory::compute ? duration : milliseconds(exposed));
    ++item.calls;
  }

  /// On a CPU, collectives run on threads of their own, and the loop waits outside any operator.
  void find_background_collectives() {
    for (const TraceEvent& event : trace_.host) {
      if (event.kind != EventKind::collective_operation || is_working_[event.owner]) continue;
      const Nanoseconds from = background_.add(event.start, event.end);
      if (from < event.end) background_names_.emplace_back(from, event.name);
    }
  }

  /// Gives each moment to the innermost event of the working threads.
  void split_host_time() {
    OpenEvents open;
    Nanoseconds now = steps_.windows.front().start;
    const auto advance_to = [&](Nanoseconds time) {
      while (now < time) {
        const OpenEvents::Entry* inner = open.at(now);
        const Nanoseconds until = inner != nullptr ? std::min(time, inner->event->end) : time;
        add_to_steps(now, until, inner);
        now = until;
      }
    };
    for (const TraceEvent& event : trace_.host) {
      if (!is_working_[event.owner] || event.kind == EventKind::step) continue;
      advance_to(event.start);
      count_call(open.open(event));
    }
    advance_to(steps_.windows.back().end);
  }

  Place place_of(const OpenEvents::Entry* entry) const {
    if (entry == nullptr) return {StepCategory::host, kNoName};
    if (entry->loader != nullptr) return {StepCategory::data, entry->loader->name};
    if (has_device() || entry->operation == nullptr)
      return {StepCategory::host, entry->event->name};
    const EventKind kind = entry->operation->kind;
    return {kind == EventKind::operation        ? StepCategory::compute
            : kind == EventKind::copy_operation ? StepCategory::memory
                                                : StepCategory::communication,
            entry->operation->name};
  }

  ItemTimes& item_at(Place place) { return items_[{place.category, kNoName, place.name, false}]; }

  void count_call(const OpenEvents::Entry& entry) {
    const Place place = place_of(&entry);
    if (place.name == entry.event->name && steps_.at(entry.event->start)) ++item_at(place).calls;
  }

  void add_to_steps(Nanoseconds from, Nanoseconds until, const OpenEvents::Entry* inner) {
    const std::vector<StepWindow>& windows = steps_.windows;
    for (auto window = std::ranges::upper_bound(windows, from, {}, &StepWindow::end);
         window != windows.end() && window->start < until; ++window)
      add_host_time(window - windows.begin(), std::max(from, window->start),
                    std::min(until, window->end), inner);
  }

  void add_host_time(std::size_t step, Nanoseconds from, Nanoseconds until,
                     const OpenEvents::Entry* inner) {
    const Place place = place_of(inner);
    StepSplit& split = result_.steps[step].split;
    if (place.category != StepCategory::host) {
      item_at(place).add(step, milliseconds(until - from));
      // A fetch costs nothing if the device has queued work for as long as it lasts.
      const bool is_hidden = has_device() && inner != nullptr &&
                             device_busy_.uncovered(inner->loader->start, inner->loader->end) <
                                 (inner->loader->end - inner->loader->start) / 10;
      if (!is_hidden) split[place.category] += milliseconds(until - from);
      return;
    }
    const Nanoseconds waited = background_.covered(from, until);
    if (waited > 0) {
      const auto after = std::ranges::lower_bound(background_names_, std::pair(until, kNoName));
      item_at({StepCategory::communication, std::prev(after)->second})
          .add(step, milliseconds(waited));
      split[StepCategory::communication] += milliseconds(waited);
    }
    if (const Nanoseconds idle = device_busy_.uncovered(from, until) - waited; idle > 0)
      item_at(place).add(step, milliseconds(idle));
  }

  /// Data wait counts only as far as the device was idle.
  static void assign_remainder(SplitStep& step) {
    using enum StepCategory;
    StepSplit& split = step.split;
    const double idle = step.time - split[compute] - split[communication] - split[memory];
    split[data] = std::min(split[data], std::max(idle, 0.0));
    split[host] = idle - split[data];
  }

  const Trace& trace_;
  StepWindows steps_;
  std::vector<bool> is_working_;
  Intervals device_busy_;
  Intervals background_;
  std::vector<std::pair<Nanoseconds, NameId>> background_names_;
  std::map<std::tuple<StepCategory, NameId, NameId, bool>, ItemTimes> items_;
  Breakdown result_;
};

std::map<std::string, StepProfile::Kernel> kernel_totals(const Trace& trace) {
  std::vector<StepProfile::Kernel> by_name(trace.names.size());
  for (const TraceEvent& work : trace.device) {
    if (work.kind == EventKind::copy) continue;
    ++by_name[work.name].count;
    by_name[work.name].total_ms += milliseconds(work.end - work.start);
  }
  std::map<std::string, StepProfile::Kernel> kernels;
  for (std::size_t i = 0; i < by_name.size(); ++i) {
    if (by_name[i].count > 0)
      kernels[trace.names[i]] = {trace.names[i], by_name[i].count, by_name[i].total_ms};
  }
  return kernels;
}

bool has_event(const Trace& trace, EventKind kind) {
  return std::ranges::find(trace.host, kind, &TraceEvent::kind) != trace.host.end();
}

}  // namespace

void ItemTimes::add(std::size_t step, double time) {
  if (by_step.empty() || by_step.back().first != step) by_step.emplace_back(step, 0);
  by_step.back().second += time;
  total += time;
}

void ItemTimes::add(const ItemTimes& other, std::size_t first_step) {
  for (const auto& [step, time] : other.by_step) add(first_step + step, time);
  calls += other.calls;
}

std::vector<double> ItemTimes::in_each_of(std::size_t steps) const {
  std::vector<double> times(steps);
  for (const auto& [step, time] : by_step) times[step] += time;
  return times;
}

void Breakdown::append(const Breakdown& later) {
  for (const auto& [key, times] : later.items) items[key].add(times, steps.size());
  for (const auto& [name, kernel] : later.kernels) {
    StepProfile::Kernel& sum = kernels[name];
    sum = {name, sum.count + kernel.count, sum.total_ms + kernel.total_ms};
  }
  if (device_totals && later.device_totals) {
    using Totals = StepProfile::DeviceTotals;
    for (const auto part : {&Totals::span, &Totals::compute, &Totals::exposed_communication,
                            &Totals::exposed_memory, &Totals::idle})
      *device_totals.*part += *later.device_totals.*part;
  }
  steps.insert(steps.end(), later.steps.begin(), later.steps.end());
  paths.insert(paths.end(), later.paths.begin(), later.paths.end());
  notes.insert(later.notes.begin(), later.notes.end());
}

Breakdown break_down(const Trace& trace) {
  Breakdown result = Splitter(trace).split();
  result.kernels = kernel_totals(trace);
  result.device = trace.device.empty() ? "CPU" : trace.device_name;
  result.rank = trace.rank;
  result.world_size = trace.world_size;
  result.cpu_wait = trace.cpu_wait;
  result.settings = trace.versions;
  result.settings["python_stacks"] = has_event(trace, EventKind::python) ? "recorded" : "off";
  const auto is_launch = [](const std::string& name) {
    return name.ends_with("LaunchKernel") || name.starts_with("nccl:");
  };
  if (trace.device.empty() && std::ranges::any_of(trace.names, is_launch))
    result.notes.insert(
        "The job used an accelerator, but the trace has none of its kernels, so the split shows "
        "only the host's operators. Record it with ProfilerActivity.CUDA.");
  if (trace.invalid_events > 0)
    result.notes.insert(fmt::format("The split leaves out {} with an impossible time.",
                                    formats::counted(trace.invalid_events, "event")));
  return result;
}

}  // namespace runbench::traces
