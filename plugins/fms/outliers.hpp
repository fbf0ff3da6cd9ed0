#pragma once

#include "runbench/plugin/reporter.hpp"

namespace runbench::fms {

/// Writes outliers.csv: a row for each metric that moved beyond its margin, in either direction, or
/// that only one side of a paired case has.
class OutliersReporter final : public Reporter {
 public:
  std::string format() const override { return "fms-outliers"; }
  std::string report(const Results& results) override;
  std::optional<std::string> report_comparison(const Comparison& comparison) override;
};

}  // namespace runbench::fms
