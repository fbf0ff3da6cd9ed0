#pragma once

namespace runbench::fms {

inline constexpr const char* kPluginName = "fms";

inline constexpr const char* kBenchmarksFormat = "fms-benchmarks";
inline constexpr const char* kOutliersFormat = "fms-outliers";
inline constexpr const char* kRequirementsFormat = "fms-requirements";

/// The framework name of a case that runs without acceleration.
inline constexpr const char* kNoFramework = "none";

}  // namespace runbench::fms
