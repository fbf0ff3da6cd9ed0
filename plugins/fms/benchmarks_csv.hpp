#pragma once

#include "runbench/plugin/reporter.hpp"

namespace runbench::fms {

/// Writes and reads benchmarks.csv.
class BenchmarksReporter final : public Reporter {
 public:
  std::string format() const override;
  std::string report(const Results& results) override;
  std::optional<Results> read(const std::string& path, const Value& options) override;
  void align(Results& base, Results& candidate, const Value& options) override;
};

}  // namespace runbench::fms
