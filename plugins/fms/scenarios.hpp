// Reads the scenarios, defaults and framework configs of an fms-acceleration checkout.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runbench/plugin/value.hpp"

namespace runbench::fms {

/// Finds files in an fms-acceleration checkout.
class Checkout {
 public:
  /// A null `root` means the working directory.
  explicit Checkout(const Value& root);

  const std::filesystem::path& root() const { return root_; }

  /// Returns the file that an option names. It looks in scripts/benchmarks, then at the path as the
  /// user wrote it, and then under the root.
  std::filesystem::path find(const Value& name) const;

  /// Returns the path as a job that runs in the root would write it.
  std::string from_root(const std::filesystem::path& path) const;

  /// Returns the file for a short name in sample-configurations/CONTENTS.yaml.
  std::filesystem::path framework_file(const Value& shortname) const;

 private:
  std::filesystem::path root_;
};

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
