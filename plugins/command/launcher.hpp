#pragma once

#include "runbench/plugin/launcher.hpp"

namespace runbench::command {

class CommandLauncher final : public Launcher {
 public:
  Plan setup(const std::vector<Case>& cases, const Context& context) override;
  Plan plan(const Case& point, const Context& context) override;
  Reading reading(const Value& options) override;

 private:
  Reading checked_reading(const Value& options);

  /// The parser settings that were last validated. Compiling patterns takes most of a plan's time,
  /// and nearly all cases have the same patterns.
  Value last_checked_;
};

}  // namespace runbench::command
