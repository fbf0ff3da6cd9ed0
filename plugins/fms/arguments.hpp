// The command line of `tuning.sft_trainer`, for a case that `FmsLauncher::expand` made.
#pragma once

#include <string>
#include <vector>

#include "runbench/plugin/launcher.hpp"

namespace runbench::fms {

/// `--name`, then its words.
struct Argument {
  std::string name;
  std::vector<Word> words;
};

/// In benchmark.py's order. Throws if the effective batch size cannot be met.
std::vector<Argument> trainer_arguments(const Case& point, const Context& context);

/// A map from each name to its words, joined by spaces. The flags in `extra` come last and win.
Value settings_of(const std::vector<Argument>& arguments, const std::vector<Word>& extra);

}  // namespace runbench::fms
