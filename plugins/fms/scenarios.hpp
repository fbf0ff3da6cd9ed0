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
  std::string framework_file;  ///< Empty without acceleration.
  Value arguments;  ///< The defaults, then the scenario's own. A null cancels an argument.
};

struct Scenarios {
  std::vector<Variant> variants;  ///< By scenario in file order, then model, then framework.
  Value data_processing;
};

/// The scenarios that the `filter` option selects. Only those need to be sound.
Scenarios read_scenarios(const Value& options);

}  // namespace runbench::fms
