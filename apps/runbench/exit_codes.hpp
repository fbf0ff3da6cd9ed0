#pragma once

namespace runbench::cli {

constexpr int kPassed = 0;
constexpr int kRegression = 1;
constexpr int kBadInput = 2;  ///< Nothing was started.
constexpr int kNotPassed = 3;
constexpr int kUnsure = 4;  ///< With --strict, or after a large change.

}  // namespace runbench::cli
