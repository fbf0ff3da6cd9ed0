#pragma once

#include <vector>

#include "runbench/plugin/reporter.hpp"

namespace runbench::mindspeed {

/// Writes and reads MindSpeed-LLM's baselines, and applies `--rules` to any base.
class BaselineReporter final : public Reporter {
 public:
  std::string format() const override;
  std::string report(const Results& results) override;
  std::optional<Results> read(const std::string& path, const Value& options) override;
  void align(Results& base, Results& candidate, const Value& options) override;
};

/// Returns every gate of the `st` rules, with its default margin.
std::vector<Gate> st_gates();

}  // namespace runbench::mindspeed
