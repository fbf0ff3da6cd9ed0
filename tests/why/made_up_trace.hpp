// Writes traces as PyTorch's profiler does. Times are in milliseconds from the start.
#pragma once

#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "formats/text.hpp"

namespace runbench::test {

class MadeUpTrace {
 public:
  /// The members before `traceEvents`, each followed by a comma.
  std::string header = R"("deviceProperties": [{"id": 0, "name": "Model A"}],)";

  void event(const std::string& category, const std::string& name, double start, double duration,
             int thread = 1, const std::string& arguments = "") {
    constexpr long long kEpoch = 1'700'000'000'000'000;
    const long long nanoseconds = std::llround(start * 1e6);
    events_.push_back(fmt::format(
        R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": 9, "tid": {}, "ts": {}.{:03}, "dur": {:.3f}, "args": {{{}}}}})",
        category, name, thread, kEpoch + nanoseconds / 1000, nanoseconds % 1000, duration * 1000,
        arguments));
  }

  void step(double start, double duration) {
    event("user_annotation", fmt::format("ProfilerStep#{}", ++steps_), start, duration);
  }

  void fetch(double start, double duration) {
    event("user_annotation", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", start,
          duration);
  }

  /// Adds an operator with a launch in it. The next calls of `on_device` belong to that launch.
  void launch(const std::string& operation, double start,
              const std::string& call = "cudaLaunchKernel") {
    if (!operation.empty()) event("cpu_op", operation, start, 0.05);
    event("cuda_runtime", call, start + 0.01, 0.02, 1,
          fmt::format(R"("correlation": {})", ++correlation));
  }

  void on_device(const std::string& name, double start, double duration,
                 const std::string& category = "kernel") {
    event(category, name, start, duration, 7, fmt::format(R"("correlation": {})", correlation));
  }

  /// The events are written last first, because a real trace is not sorted.
  std::string json() const {
    return fmt::format("{{{}\n\"traceEvents\": [\n{}\n]}}", header,
                       formats::join({events_.rbegin(), events_.rend()}, ",\n"));
  }

  int correlation = 100;

 private:
  std::vector<std::string> events_;
  int steps_ = 0;
};

/// A step on a GPU, in which these parts follow each other.
struct GpuStep {
  struct Kernel {
    std::string operation;
    std::string name;
    double time;
  };

  double fetch = 2;
  double copy = 1;
  std::vector<Kernel> kernels{{"aten::mm", "gemm_a", 40}, {"aten::conv2d", "conv_a", 30}};
  double all_reduce = 10;
  double python = 5;
};

/// Each time varies by about 1% from step to step. `change` may alter the step of an index.
inline MadeUpTrace gpu_trace(const GpuStep& usual = {}, int steps = 6,
                             const std::function<void(int, GpuStep&)>& change = {}) {
  MadeUpTrace trace;
  double now = 0;
  for (int i = 0; i < steps; ++i) {
    GpuStep step = usual;
    if (change) change(i, step);
    const double start = now;
    const auto take = [&](double time) {
      now += time * (1 + 0.01 * (i % 3 - 1));
      return time * (1 + 0.01 * (i % 3 - 1));
    };
    const auto run = [&](const GpuStep::Kernel& kernel, const char* category) {
      const double from = now;
      trace.launch(kernel.operation, from);
      trace.on_device(kernel.name, from, take(kernel.time), category);
    };
    trace.fetch(start, take(step.fetch));
    run({"aten::copy_", "Memcpy HtoD (Pageable -> Device)", step.copy}, "gpu_memcpy");
    for (const GpuStep::Kernel& kernel : step.kernels) run(kernel, "kernel");
    run({"record_param_comms", "ncclDevKernel_AllReduce(ncclDevComm*)", step.all_reduce}, "kernel");
    take(step.python);
    trace.step(start, now - start);
  }
  return trace;
}

}  // namespace runbench::test
