#pragma once

#include <filesystem>
#include <string>

#include "runbench/plugin/value.hpp"

namespace runbench::fms {

/// The framework name of a case that runs without acceleration.
inline constexpr const char* kNoFramework = "none";

/// Where things are in an fms-acceleration checkout.
class Checkout {
 public:
  /// With a null `root`, the working directory.
  explicit Checkout(const Value& root);

  const std::filesystem::path& root() const { return root_; }

  /// The file that an option names: in scripts/benchmarks, else as a path of the user's, else
  /// from the root.
  std::filesystem::path find(const Value& name) const;

  /// The path as a job that runs in the root would write it.
  std::string from_root(const std::filesystem::path& path) const;

  /// The file of a short name in sample-configurations/CONTENTS.yaml.
  std::filesystem::path framework_file(const Value& shortname) const;

 private:
  std::filesystem::path root_;
};

}  // namespace runbench::fms
