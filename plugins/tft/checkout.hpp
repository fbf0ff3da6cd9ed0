#pragma once

#include <filesystem>

#include "runbench/plugin/value.hpp"

namespace runbench::tft {

/// A checkout of TFT. It has no version number, so its features are detected in its train.py.
struct Checkout {
  std::filesystem::path directory;
  bool takes_rank_flag = false;  ///< The first release sets CPU affinity by `--local_rank`.
  int warmup = 0;                ///< The number of untimed steps at the start of each epoch.
};

/// `root` is TFT's directory or the top of DeepLearningExamples, and defaults to the working
/// directory.
Checkout find_checkout(const Value& root);

}  // namespace runbench::tft
