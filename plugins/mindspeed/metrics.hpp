#pragma once

#include <vector>

#include "names.hpp"
#include "runbench/plugin/description.hpp"

namespace runbench::mindspeed {

inline std::vector<Metric> described_metrics(int warmup = kWarmupRecords) {
  const auto timing = [=](const char* name, const char* unit, Better better) {
    return Metric{.name = name,
                  .unit = unit,
                  .better = better,
                  .summary = Summary::mean,
                  .warmup = warmup,
                  .curve = true};
  };
  const auto norm = [](const char* name) {
    return Metric{.name = name, .summary = Summary::last, .detail = true, .curve = true};
  };
  const auto by_rank = [](const char* name) {
    return Metric{.name = name,
                  .unit = "MiB",
                  .better = Better::lower,
                  .summary = Summary::max,
                  .detail = true,
                  .curve = true};
  };
  return {
      {.name = kLoss,
       .better = Better::lower,
       .summary = Summary::last,
       .required = true,
       .curve = true},
      timing(kStepTime, "ms", Better::lower),
      timing(kThroughput, "TFLOP/s/device", Better::higher),
      {.name = kPeakMemory, .unit = "GiB", .better = Better::lower, .summary = Summary::max},
      norm(kGradNorm),
      norm(kParamsNorm),
      by_rank(kAllocated),
      by_rank(kMaxAllocated),
      {.name = kValidationLoss, .better = Better::lower, .summary = Summary::last, .detail = true},
      {.name = kSkipped, .summary = Summary::last, .detail = true},
  };
}

}  // namespace runbench::mindspeed
