#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "runbench/api.hpp"
#include "runbench/registry.hpp"
#include "runbench/suite.hpp"

namespace runbench {

struct Diagnosis {
  enum class Level { ok, warning, problem };
  struct Finding {
    Level level = Level::ok;
    std::string topic;
    std::string message;
    std::string hint;  ///< What to do about it. Empty only for what is `ok`.
  };
  std::vector<Finding> findings;

  bool ok() const { return std::ranges::count(findings, Level::problem, &Finding::level) == 0; }
};

/// Checks this machine, and if the suite names a plugin, all that its runs need. What would make
/// `run` throw is a finding. It starts no job and writes nothing.
RUNBENCH_API Diagnosis doctor(const Suite& suite, Registry& registry);

/// As `terminal` text or as `json`.
RUNBENCH_API std::string report(const Diagnosis& diagnosis, const std::string& format);

}  // namespace runbench
