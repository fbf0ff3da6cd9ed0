#pragma once

#include <filesystem>
#include <string>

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

}  // namespace runbench::fms
