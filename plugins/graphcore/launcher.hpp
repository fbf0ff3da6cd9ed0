#pragma once

#include "runbench/plugin/launcher.hpp"

namespace runbench::graphcore {

/// Launches BERT pre-training with poprun, with one instance on each host. A case is one phase.
class PodLauncher final : public Launcher {
 public:
  std::vector<Case> expand(const std::vector<Case>& matrix, const Context& context) override;
  Plan setup(const std::vector<Case>& cases, const Context& context) override;
  Plan plan(const Case& point, const Context& context) override;
  Reading reading(const Value& options) override;
};

}  // namespace runbench::graphcore
