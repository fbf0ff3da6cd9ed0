// What the Trainer's records mean.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runbench/plugin/parsing/record.hpp"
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

/// Returns the description of any name that a record or a column may have.
Metric metric_named(std::string_view name);
Figure figure_of(std::string_view name, std::optional<double> value);

/// Returns the unit of a field that gives the device memory in use, such as `memory(GiB)` or
/// `gpu_mem_mb`. It is empty for any other field.
std::string device_memory_unit(std::string_view name);

/// The Trainer prints a dictionary for each logged step, each evaluation and the end of training.
enum class RecordKind { step, step_without_loss, evaluation, closing, other };

RecordKind kind_of(const scan::Record& record);

/// Adds the figures that follow from a closing record, apart from the throughput.
void add_derived_figures(scan::Record& closing);

/// Returns how the record shows that training has diverged, if it does.
std::optional<std::string> divergence(const scan::Record& record, RecordKind kind);

}  // namespace runbench::fms
