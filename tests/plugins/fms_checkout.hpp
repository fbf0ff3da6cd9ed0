#pragma once

#include "support/workspace.hpp"

namespace runbench::test {

/// The working directory is a small fms-acceleration checkout.
class FmsCheckout : public Workspace {
 protected:
  FmsCheckout() {
    write("scripts/benchmarks/defaults.yaml",
          "response_template: \"\\n### Answer:\"\ngradient_accumulation_steps: 1\nmax_steps: 20\n");
    write("scripts/benchmarks/accelerate.yaml", "distributed_type: FSDP\n");
    write("sample-configurations/CONTENTS.yaml",
          "framework_configs:\n  - {shortname: fused, filename: fused.yaml}\n");
    write("sample-configurations/fused.yaml", "plugins: {}\n");
  }

  void write_scenarios(const std::string& text) const {
    write("scripts/benchmarks/scenarios.yaml", text);
  }

  static double figure(const Value& owner, const std::string& name) {
    return owner["metrics"][name]["value"].number();
  }
  static const Value& run_of(const Value& result) { return result["runs"].list().at(0); }
};

}  // namespace runbench::test
