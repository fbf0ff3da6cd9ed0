#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runbench/plugin/launcher.hpp"

namespace runbench::torchtitan {

/// A copy of torchtitan, and what it understands. Its flags changed one by one and its version
/// strings mislead, so each feature is found by looking at its source.
struct Installation {
  enum class Configuration {
    toml,          ///< A TOML file, and a flag for everything. Up to 0.2.
    python,        ///< A Python function, and flags for all but the recipe. 0.3.
    python_alone,  ///< A Python function, and next to no flags. From 0.4.
  };

  std::filesystem::path root;  ///< The directory that holds the `torchtitan` package.
  bool has_run_script = false;
  bool run_script_splits_words = false;

  Configuration configuration = Configuration::toml;
  std::string toml_directory;  ///< Relative to `root`. A wheel leaves the files out.
  std::string batch_flag;      ///< Empty where the batch is given in tokens.
  std::string compile_flag;
  std::string tokenizer_setting;  ///< The line of TOML that names the Llama 3 tokenizer.

  std::vector<std::string> recipes{"bf16"};  ///< Those that the plugin can turn on.
  bool has_force_recompute = false;
  std::string float8_name;              ///< Both the converter's name and the prefix of its flags.
  std::string mx_name;                  ///< The same for MXFP8.
  bool takes_torchao_mx_names = false;  ///< Until August 2025, the only name was `mxfp8`.
};

/// The copy at `root`, or if that is null, the one that the user's Python would import.
Installation find_installation(const Value& root, const Context& context);

}  // namespace runbench::torchtitan
