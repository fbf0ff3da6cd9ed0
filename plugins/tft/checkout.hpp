#pragma once

#include <filesystem>

#include "runbench/plugin/value.hpp"

namespace runbench::tft {

/// A copy of TFT. It has no version, so each feature is found by looking at its train.py.
struct Checkout {
  std::filesystem::path directory;
  bool takes_rank_flag = false;  ///< The first release picks its CPU affinity by `--local_rank`.
  int warmup = 0;                ///< The steps that it leaves untimed at the start of each epoch.
};

/// `root` is TFT's own directory, or the top of DeepLearningExamples. Null is the working
/// directory.
Checkout find_checkout(const Value& root);

}  // namespace runbench::tft
