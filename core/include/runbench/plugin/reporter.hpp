#pragma once

#include <string>

#include "runbench/plugin/results.hpp"

namespace runbench {

/// Writes results in one format. The core decides where the text goes.
class Reporter {
 public:
  virtual ~Reporter() = default;

  /// The name that `--format` and `--report` take.
  virtual std::string format() const = 0;

  /// Must cope with failed and pending cases, and with metrics that it has never seen.
  virtual std::string report(const Results& results) = 0;
};

}  // namespace runbench
