#pragma once

#include "runbench/plugin/launcher.hpp"

namespace runbench::fms {

class FmsLauncher final : public Launcher {
 public:
  Value defaults(const Value& options, const Context& context) override;
  /// Adds the parameters `scenario`, `model` and `framework_config`, and keeps what the files say
  /// about each case in the options `arguments`, `framework_file` and `data_processing`.
  std::vector<Case> expand(const std::vector<Case>& matrix, const Context& context) override;
  Plan setup(const std::vector<Case>& cases, const Context& context) override;
  Plan plan(const Case& point, const Context& context) override;
  Reading reading(const Value& options) override;
};

}  // namespace runbench::fms
