// The exit codes of the `runbench` program, for programs that want to report results as it does.
#pragma once

#include <algorithm>

#include "runbench/bisect.hpp"
#include "runbench/doctor.hpp"
#include "runbench/tune.hpp"

namespace runbench {

namespace exit_code {
constexpr int kPassed = 0;
constexpr int kRegression = 1;
constexpr int kBadInput = 2;  ///< Nothing was started.
constexpr int kNotPassed = 3;
constexpr int kUnsure =
    4;  ///< A verdict is unsure, and the suite is strict or the change is large.
}  // namespace exit_code

inline int exit_code_of(const Comparison& comparison) {
  if (comparison.verdict == Outcome::incomplete) return exit_code::kNotPassed;
  if (comparison.verdict == Outcome::regression) return exit_code::kRegression;
  const auto fails = [&](const CaseComparison& judged) {
    return judged.verdict == Verdict::unsure && comparison.fails_when_unsure(judged);
  };
  return std::ranges::any_of(comparison.cases, fails) ? exit_code::kUnsure : exit_code::kPassed;
}

inline int exit_code_of(const Results& results) {
  if (results.comparison) return exit_code_of(*results.comparison);
  return results.ok() ? exit_code::kPassed : exit_code::kNotPassed;
}

inline int exit_code_of(const Bisection& bisection) {
  return bisection.suspects.empty() ? exit_code_of(bisection.ends) : exit_code::kRegression;
}

inline int exit_code_of(const Tuning& tuning) {
  return tuning.ok() ? exit_code::kPassed : exit_code::kNotPassed;
}

inline int exit_code_of(const Diagnosis& diagnosis) {
  return diagnosis.ok() ? exit_code::kPassed : exit_code::kBadInput;
}

inline int exit_code_of(const Error& error) {
  const bool had_begun = dynamic_cast<const Aborted*>(&error) != nullptr;
  return had_begun ? exit_code::kNotPassed : exit_code::kBadInput;
}

}  // namespace runbench
