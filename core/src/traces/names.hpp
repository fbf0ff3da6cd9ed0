// What the names and categories in a trace mean, and how they are shown.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace runbench::traces {

enum class EventKind : std::uint8_t {
  // These run on the host.
  step,
  loader,
  operation,
  copy_operation,
  collective_operation,
  annotation,  ///< A range that the script or a library named.
  python,
  runtime_call,  ///< A call of CUDA or HIP, such as a launch.
  // These run on the device.
  kernel,
  collective_kernel,
  copy,
  // These are not kept.
  ignored,
  unsupported,  ///< It belongs to an accelerator whose work runbench cannot recognise.
};

inline bool is_on_device(EventKind kind) {
  return kind == EventKind::kernel || kind == EventKind::collective_kernel ||
         kind == EventKind::copy;
}

inline bool is_operator(EventKind kind) {
  return kind == EventKind::operation || kind == EventKind::copy_operation ||
         kind == EventKind::collective_operation;
}

inline constexpr std::string_view kStepMarker = "ProfilerStep#";
/// The probe's markers end in this text, because the script may set markers of its own as well.
inline constexpr std::string_view kProbeMarkerEnd = " (runbench)";
inline constexpr std::string_view kOptimizerStep = "Optimizer.step#";

EventKind kind_of(std::string_view category, std::string_view name);

/// Returns a kernel's name without its namespaces and parameters. Of the template arguments, it
/// keeps the one that says what a generic kernel does, as in `elementwise_kernel<AddFunctor>`.
std::string kernel_label(std::string_view name);
/// Returns a short name for an operator, a loader or another range on the host.
std::string host_label(std::string name);

}  // namespace runbench::traces
