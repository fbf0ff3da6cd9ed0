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
    std::string hint;  ///< What the user should do. It is empty only if the level is `ok`.
  };
  std::vector<Finding> findings;

  bool ok() const { return std::ranges::count(findings, Level::problem, &Finding::level) == 0; }
};

/// Checks this machine and, if the suite names a plugin, everything that its runs need. A problem
/// that would make `run` throw becomes a finding. It starts no job and writes nothing.
RUNBENCH_API Diagnosis doctor(const Suite& suite, Registry& registry);

/// Formats a diagnosis. The format is a name that `doctor --format` takes.
RUNBENCH_API std::string report(const Diagnosis& diagnosis, const std::string& format);

}  // namespace runbench
