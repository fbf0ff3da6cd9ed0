// Builds the arguments and files that each generation of torchtitan needs, for any launcher.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "installation.hpp"
#include "runbench/plugin/plan.hpp"

namespace runbench::torchtitan {

struct Training {
  /// A setting that selects the config. run_train.sh takes it as a variable, and the trainer as a
  /// flag.
  struct Selector {
    std::string variable;
    std::string flag;
    Word value;
  };

  std::vector<Selector> selectors;
  std::vector<Word> arguments;
  std::map<std::string, Word> env;
  std::vector<Plan::File> files;
  bool imports_from_run_dir = false;
};

/// Throws for a recipe or a kind of configuration that the installation lacks.
Training training_for(const Installation& titan, const Value& options);

}  // namespace runbench::torchtitan
