#pragma once

namespace runbench::cli {

constexpr int kPassed = 0;
constexpr int kRegression = 1;
constexpr int kBadInput = 2;  ///< Nothing was started.
constexpr int kNotPassed = 3;

}  // namespace runbench::cli
