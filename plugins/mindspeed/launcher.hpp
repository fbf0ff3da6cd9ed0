#pragma once

#include "runbench/plugin/launcher.hpp"

namespace runbench::mindspeed {

/// Makes one case for each script in a suite, and runs that script unchanged.
class SuiteLauncher final : public Launcher {
 public:
  Value defaults(const Value& options, const Context& context) override;
  std::vector<Case> expand(const std::vector<Case>& matrix, const Context& context) override;
  Plan plan(const Case& point, const Context& context) override;
  Reading reading(const Value& options) override;
};

}  // namespace runbench::mindspeed
