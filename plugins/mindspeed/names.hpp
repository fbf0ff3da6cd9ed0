// What the parser, the baselines and the rules must agree on.
#pragma once

namespace runbench::mindspeed {

constexpr const char* kName = "mindspeed";  ///< Of the plugin, and of its baseline format.
constexpr const char* kCase = "case";       ///< The parameter that names a script.

constexpr const char* kLoss = "loss";
constexpr const char* kGradNorm = "grad_norm";
constexpr const char* kParamsNorm = "params_norm";
constexpr const char* kStepTime = "step_time";
constexpr const char* kPauseTime = "pause_time";
constexpr const char* kThroughput = "throughput";
constexpr const char* kPeakMemory = "peak_memory";
constexpr const char* kAllocated = "allocated_memory";
constexpr const char* kMaxAllocated = "max_allocated_memory";
constexpr const char* kValidationLoss = "validation_loss";
constexpr const char* kSkipped = "skipped_iterations";

constexpr const char* kDeterministic = "deterministic";  ///< An option, a fact and a baseline key.
constexpr const char* kMemoryRanks = "memory_ranks";     ///< A fact: whose each memory entry is.

constexpr int kWarmupRecords = 5;
/// The parser's setting that lets it shorten a default warm-up which covers the whole log.
constexpr const char* kShortensWarmup = "shortens_warmup";
constexpr double kMibPerGib = 1024;

}  // namespace runbench::mindspeed
