#include "traces/names.hpp"

#include <re2/re2.h>

#include "formats/text.hpp"

namespace runbench::traces {
namespace {

EventKind kind_of_kernel(std::string_view name) {
  static const RE2 collective(
      "(?i)nccl|rccl|msccl|oneccl|nvshmem|deep_ep::|::in(ter|tra)node::|userbuffers_|"
      "cross_device_reduce|(multimem|one_shot|two_shot)_all_(reduce|gather)");
  // ROCm 7.1 files some copies and fills as kernels.
  if (name.starts_with("__amd_rocclr_") || name.starts_with("MEMORY_COPY_")) return EventKind::copy;
  // A parameter's type does not make a kernel a collective.
  return RE2::PartialMatch(name.substr(0, name.find('<')), collective)
             ? EventKind::collective_kernel
             : EventKind::kernel;
}

/// Older releases file annotations as operators, so the name decides where it can.
EventKind kind_of_host_range(std::string_view name, EventKind otherwise) {
  static const RE2 collective(
      "^(gloo|nccl|mpi|ucc|xccl):|^_?c10d(_functional)?::|^record_param_comms$");
  if (name.starts_with(kStepMarker)) return EventKind::step;
  if (name.starts_with("enumerate(DataLoader)") || name.starts_with("enumerate(DataPipe)"))
    return EventKind::loader;
  if (name.starts_with("Optimizer.")) return EventKind::annotation;
  if (name == "aten::copy_") return EventKind::copy_operation;
  return RE2::PartialMatch(name, collective) ? EventKind::collective_operation : otherwise;
}

/// The profiler leaves a name mangled if it cannot read one of its types. Such a name starts with
/// its namespaces and its function, each after its length, as in `_ZN2ck4gemmIDF16bE`.
std::string_view function_of(std::string_view mangled) {
  static const RE2 length(R"((?:_ZN?)?L?(\d+))");
  std::string_view function = mangled;
  re2::StringPiece rest(mangled.data(), mangled.size());
  for (std::size_t size = 0; RE2::Consume(&rest, length, &size) && size <= rest.size();) {
    function = {rest.data(), size};
    rest.remove_prefix(size);
  }
  return function;
}

}  // namespace

EventKind kind_of(std::string_view category, std::string_view name) {
  using enum EventKind;
  const std::string is = formats::lower_case(category);
  if (is == "cpu_op" || is == "operator") return kind_of_host_range(name, operation);
  if (is == "user_annotation") return kind_of_host_range(name, annotation);
  if (is == "python_function") return python;
  if (is == "kernel") return kind_of_kernel(name);
  if (is == "gpu_memcpy" || is == "gpu_memset" || is == "memcpy" || is == "memset") return copy;
  if (is == "mtia_ccp_events" || is == "dequeue") return unsupported;  // MTIA and Ascend.
  return is.ends_with("runtime") || is.ends_with("_driver") ? runtime_call : ignored;
}

std::string host_label(std::string name) {
  static const RE2 backward("^autograd::engine::evaluate_function: ");
  static const RE2 extension("^torch::autograd::CppNode<(.*)>$");
  if (name.ends_with("SingleProcessDataLoaderIter.__next__")) return "DataLoader without workers";
  if (name.ends_with("MultiProcessingDataLoaderIter.__next__")) return "DataLoader with workers";
  if (name == "enumerate(DataLoader)#__iter__") return "DataLoader at the start of an epoch";
  RE2::Replace(&name, backward, "backward: ");
  RE2::Replace(&name, extension, "\\1");
  return name;
}

std::string kernel_label(std::string_view name) {
  static const RE2 noise(R"(^void |\(anonymous namespace\)::|\w+::)");
  static const RE2 word(R"((\w+))");
  static const RE2 purpose(R"(Functor|_kernel|^cutlass\w|^Gemm|^FlashAttn|Ops?$)");
  static const RE2 wrapper(R"(^(A?|B)(Unary|Binary)Functor$|^gpu_|^ReduceOp$|^TensorListMetadata)");
  std::string text(name.starts_with("_Z") ? function_of(name) : name);
  RE2::GlobalReplace(&text, noise, "");
  const std::size_t end = std::min(text.find_first_of("<("), text.size());
  if (end == 0) return text;
  std::string label(scan::trimmed(std::string_view(text).substr(0, end)));
  if (end == text.size() || text[end] == '(') return label;
  re2::StringPiece arguments(&text[end]);
  for (std::string found; RE2::FindAndConsume(&arguments, word, &found);) {
    if (RE2::PartialMatch(found, purpose) && !RE2::PartialMatch(found, wrapper))
      return label.append("<").append(found).append(">");
  }
  return label;
}

}  // namespace runbench::traces
