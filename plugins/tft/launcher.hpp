#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "runbench/plugin/launcher.hpp"

namespace runbench::tft {

/// A checkout of TFT. It has no version number, so its features are detected in its train.py.
struct Checkout {
  std::filesystem::path directory;
  bool takes_rank_flag = false;  ///< The first release sets CPU affinity by `--local_rank`.
  int warmup = 0;                ///< The number of untimed steps at the start of each epoch.
};

inline Metric throughput_metric(bool required) {
  return {
      .name = "throughput", .unit = "samples/s", .summary = Summary::last, .required = required};
}

class TftLauncher final : public Launcher {
 public:
  Value defaults(const Value& options, const Context& context) override;
  /// There is nothing to set up, but this sees all cases, so it gives each warning only once.
  Plan setup(const std::vector<Case>& cases, const Context& context) override;
  Plan plan(const Case& point, const Context& context) override;
  Reading reading(const Value& options) override;

 private:
  const Checkout& checkout_at(const Value& root);

  /// A cache by root, which `defaults` clears at the start of each sweep.
  std::map<std::string, Checkout> checkouts_;
};

}  // namespace runbench::tft
