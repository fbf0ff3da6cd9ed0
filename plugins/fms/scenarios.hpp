// Reads a scenarios file and the defaults that go with it.
#pragma once

#include <string>
#include <vector>

#include "runbench/plugin/value.hpp"

namespace runbench::fms {

/// One model of a scenario, under one of its framework configs.
struct Variant {
  std::string scenario;
  std::string model;
  std::string framework;
  std::string framework_file;  ///< It is empty for a case without acceleration.
  Value arguments;  ///< The defaults, then the scenario's own. A null cancels an argument.
};

struct Scenarios {
  std::vector<Variant> variants;  ///< They are ordered by scenario, model and framework.
  Value data_processing;
};

/// Returns the scenarios that the `filter` option selects. Only those have to be valid.
Scenarios read_scenarios(const Value& options);

}  // namespace runbench::fms
