// Says where a training step's time goes, or what made it longer, from PyTorch profiler traces.
// Times are in milliseconds, and are means for one step unless their name says "total".
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runbench/api.hpp"
#include "runbench/plugin/comparison.hpp"

namespace runbench {

enum class StepCategory {
  data,           ///< Waiting for the data loader.
  compute,        ///< Kernels on an accelerator, or else operators on the CPU.
  communication,  ///< Collectives while nothing computes.
  memory,         ///< Copies and fills while no kernel runs.
  host,           ///< The rest, in which an accelerator is idle.
};

inline constexpr std::array kStepCategories{StepCategory::data, StepCategory::compute,
                                            StepCategory::communication, StepCategory::memory,
                                            StepCategory::host};

/// A time for each category.
struct StepSplit {
  std::array<double, kStepCategories.size()> times{};

  double& operator[](StepCategory category) { return times.at(static_cast<std::size_t>(category)); }
  double operator[](StepCategory category) const {
    return times.at(static_cast<std::size_t>(category));
  }
};

/// A kernel, an operator, a copy or a function that takes time in a step.
struct StepItem {
  StepCategory category = StepCategory::host;
  std::string name;         ///< As in the trace, but without directories.
  std::string label;        ///< A short form of the name.
  std::string launched_by;  ///< The operator that launched a kernel, if it is known.
};

/// The steps of one rank.
struct StepProfile {
  struct Item : StepItem {
    double time = 0;
    double calls = 0;
  };
  struct Kernel {
    std::string name;
    std::int64_t count = 0;
    double total_ms = 0;
  };
  struct Step {
    std::optional<std::int64_t> number;  ///< From the profiler's marker, if there is one.
    double time = 0;
    std::int64_t kernels = 0;  ///< The kernels that the step launched.
    double kernel_time = 0;
  };
  /// A split of the whole trace, from the start of the device's first work to the end of its last.
  struct DeviceTotals {
    double span = 0;
    double compute = 0;
    double exposed_communication = 0;
    double exposed_memory = 0;
    double idle = 0;
  };
  struct Rank {
    std::int64_t rank = 0;
    std::vector<std::string> traces;
    double step_time = 0;
    StepSplit categories;
  };

  double step_time = 0;
  StepSplit categories;  ///< They add up to `step_time`.
  std::vector<Step> steps;
  std::vector<Item> items;      ///< The largest ones, largest first.
  std::vector<Kernel> kernels;  ///< Of the whole trace, largest first.
  std::string device;           ///< "CPU" if no accelerator worked, and empty if it is not known.
  std::optional<DeviceTotals> device_totals;
  std::int64_t rank = 0;
  std::optional<std::int64_t> world_size;
  std::vector<Rank> ranks;                 ///< All that were read, including this one.
  std::optional<std::int64_t> waited_for;  ///< The rank that the others wait for, if any.
  /// How long the training thread waited for a free CPU. Only the probe's traces record this.
  std::optional<double> cpu_wait;
};

/// A category whose change stands out of the scatter between steps.
struct StepCause {
  struct Item : StepItem {
    double base = 0;
    double candidate = 0;
    double base_calls = 0;
    double candidate_calls = 0;
  };

  StepCategory category = StepCategory::host;
  double base = 0;
  double candidate = 0;
  std::vector<Item> items;  ///< Those that add most to the category's change come first.
};

enum class StepVerdict { slower, faster, same };

/// The answer for one case, or for the traces that were named.
struct StepAnalysis {
  /// The step times of the measured runs of an `ab`. They are 0 if the runs have none.
  struct Measured {
    double base = 0;
    double candidate = 0;
  };

  std::string case_id;              ///< It is empty unless a result directory was read.
  std::optional<StepProfile> base;  ///< If it is absent, there is no verdict and no cause.
  StepProfile candidate;
  StepVerdict verdict = StepVerdict::same;
  std::vector<StepCause> causes;        ///< The largest growth comes first.
  std::vector<Difference> differences;  ///< In the hardware, the number of ranks or the software.
  std::vector<std::string> notes;       ///< What limits the answer.
  /// If it is present, the verdict is that of these runs, and the traces only explain it.
  std::optional<Measured> measured;
  /// The smallest change of the step time that would stand out of the scatter of the traces.
  std::optional<double> detectable_change;
  /// The verdict is `same` only because the noise is too large to judge the change that was seen.
  bool is_unclear = false;
  /// The operators all became slower, or all faster, by about the same factor.
  bool is_uniform = false;
};

struct WhyResult {
  /// One analysis, or for result directories one for each profiled case, largest slowdown first.
  std::vector<StepAnalysis> analyses;
  std::optional<NextStep> next;
};

/// Analyses one path, or compares the second path with the first. A path is a trace, a folder of
/// traces, or a result directory with profiled runs. An `ab` directory holds both sides. Throws
/// `Error` if a trace is cut short or malformed.
RUNBENCH_API WhyResult why(const std::vector<std::filesystem::path>& paths);

/// Formats the result. The format is a name that `why --format` takes.
RUNBENCH_API std::string report(const WhyResult& result, const std::string& format);

}  // namespace runbench
