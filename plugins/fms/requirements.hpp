#pragma once

#include "runbench/plugin/reporter.hpp"

namespace runbench::fms {

/// Writes requirements.txt: `name==version` for each package of the job's Python.
class RequirementsReporter final : public Reporter {
 public:
  std::string format() const override { return "fms-requirements"; }
  std::string report(const Results& results) override;
};

/// The reverse: a map from name to version, or to the URL of a package that came from one.
Value parse_requirements(std::string_view text);

}  // namespace runbench::fms
