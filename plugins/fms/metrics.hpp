// What the Trainer's records mean.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "records.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::fms {

inline constexpr const char* kTokenRate = "train_tokens_per_second";
inline constexpr const char* kTorchMemory = "mem_torch_mem_alloc_in_bytes";
inline constexpr const char* kTorchPeakMemory = "mem_peak_torch_mem_alloc_in_bytes";
inline constexpr const char* kSampledMemory = "mem_nvidia_mem_reserved";

/// The closing record's token rate is per process, but a step record's is for the whole job.
inline constexpr const char* kWholeJobRateUnit = "tokens/s";

inline constexpr double kMibPerGib = 1024;
inline constexpr double kBytesPerGib = 1024.0 * 1024 * 1024;

inline constexpr double kDefaultMargin = 0.1;
inline constexpr const char* kDivergenceHint = "try a lower learning rate or a higher precision";

const std::vector<Metric>& described_metrics();
std::vector<Gate> default_gates();

/// The description of any name that a record or a column may have.
Metric metric_named(std::string_view name);
Figure figure_of(std::string_view name, std::optional<double> value);

/// The unit of a field that gives the device memory in use, such as `memory(GiB)` or `gpu_mem_mb`.
/// It is empty for any other field.
std::string device_memory_unit(std::string_view name);

/// The record's fields, and the figures that follow from them, apart from the throughput.
std::vector<Field> measurements(const Record& record);

/// How the record shows that training has diverged, if it does.
std::optional<std::string> divergence(const Record& record);

}  // namespace runbench::fms
