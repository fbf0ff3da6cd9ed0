#pragma once

#include <optional>
#include <string>

#include "parser.hpp"

namespace runbench::fms {

/// Reads the result directories of upstream's benchmark.py, in addition to the Trainer's logs. Each
/// `exp_N` is judged by its logs, since benchmark.py keeps no exit code and misses most failures.
class ExperimentParser final : public TrainerParser {
 public:
  using TrainerParser::TrainerParser;

  std::optional<SavedRuns> find_runs(const std::string& path) const override;
  Value read_run(const SavedRun& run, Samples& out) override;

 private:
  Value arguments_in(const Value& summary) const;
};

}  // namespace runbench::fms
