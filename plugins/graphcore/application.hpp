// Finds the TensorFlow 2 BERT application of Graphcore's examples, and reads its configs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "runbench/plugin/value.hpp"
#include "runbench/plugin/word.hpp"

namespace runbench::graphcore {

/// Returns the application's directory, from `--root` or else the working directory.
std::filesystem::path find_application(const Value& root);

/// Returns the sequence length of a phase, which is part of the names of its config and its data.
std::string sequence_length(const std::string& phase);

struct Config {
  std::string name;  ///< Relative to the application.
  std::int64_t replicas = 0;
  std::int64_t ipus_per_replica = 0;
  std::int64_t global_batch = 0;
  std::int64_t steps_per_record = 1;
};

/// Returns the config of one case, with the overrides in the trainer's arguments. Throws if the
/// config does not fit the pod and its hosts, or if `samples` would leave no timed step.
Config read_config(const std::filesystem::path& application, const Value& options,
                   const std::vector<Word>& arguments);

/// Returns the last value that the trainer's arguments give a flag, or null.
Value value_of_flag(const std::vector<Word>& arguments, const std::string& flag);

}  // namespace runbench::graphcore
