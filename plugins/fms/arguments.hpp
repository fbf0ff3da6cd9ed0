// The trainer's arguments for a case that `FmsLauncher::expand` made, and the set-up that checks
// the models and prepares the data that those arguments name.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/launcher.hpp"

namespace runbench::fms {

inline constexpr const char* kEffectiveBatch = "effective_batch_size";

/// An argument is written as `--name`, followed by its words.
struct Argument {
  std::string name;
  std::vector<Word> words;
};

/// Returns the effective batch size that the case will train with. Upstream's rule can make that
/// differ from the option. Returns nothing for a case that must match the option, or cannot run.
std::optional<std::int64_t> effective_batch_size(const Case& point);

/// Returns the arguments in benchmark.py's order. Throws if the effective batch size cannot be met.
std::vector<Argument> trainer_arguments(const Case& point, const Context& context);

/// Maps each name to its words, joined by spaces. A flag in `extra` overrides an argument.
Value settings_of(const std::vector<Argument>& arguments, const std::vector<Word>& extra);

/// Returns the set-up commands, each a copy of `base` with a name and arguments.
Plan preparation(const std::vector<Case>& cases, const Command& base, const Context& context);

}  // namespace runbench::fms
