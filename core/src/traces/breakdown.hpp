// Splits each step of a trace into categories, and into the kernels and operators within them.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "runbench/why.hpp"
#include "traces/trace_file.hpp"

namespace runbench::traces {

struct ItemKey {
  StepCategory category;
  std::string launched_by;
  std::string name;
  bool is_kernel = false;

  friend bool operator<(const ItemKey& a, const ItemKey& b) {
    return std::tie(a.category, a.launched_by, a.name, a.is_kernel) <
           std::tie(b.category, b.launched_by, b.name, b.is_kernel);
  }
};

struct ItemTimes {
  /// Pairs of a step's index and milliseconds. A step may occur several times, or not at all.
  std::vector<std::pair<std::size_t, double>> by_step;
  double total = 0;
  std::int64_t calls = 0;

  void add(std::size_t step, double time);
  /// Adds another item's times, with `first_step` added to the indices of its steps.
  void add(const ItemTimes& other, std::size_t first_step = 0);
  /// Returns the time in each of that many steps.
  std::vector<double> in_each_of(std::size_t steps) const;
};

struct SplitStep : StepProfile::Step {
  /// The device's categories hold the work that the step launched, which can outlast the step. So
  /// `host`, which is the remainder, is negative while the host runs ahead of the device.
  StepSplit split;
};

/// All that is kept of one rank's traces.
struct Breakdown {
  std::vector<std::string> paths;
  std::vector<SplitStep> steps;  ///< At least one.
  std::map<ItemKey, ItemTimes> items;
  std::map<std::string, StepProfile::Kernel> kernels;
  std::optional<StepProfile::DeviceTotals> device_totals;  ///< It is absent for a CPU's trace.
  std::string device;
  std::optional<std::int64_t> rank;
  std::optional<std::int64_t> world_size;
  std::optional<double> cpu_wait;
  std::map<std::string, std::string> settings;  ///< Versions, and how the trace was recorded.
  std::set<std::string> notes;

  /// Adds the steps of another trace of the same rank.
  void append(const Breakdown& later);
};

Breakdown break_down(const Trace& trace);

}  // namespace runbench::traces
