#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runbench/plugin/launcher.hpp"

namespace runbench::torchtitan {

/// A copy of torchtitan and the features that it has. Its flags changed between releases and its
/// version strings are unreliable, so each feature is detected in its source.
struct Installation {
  enum class Configuration {
    toml,         ///< Up to 0.2: a TOML file, and a flag for every setting.
    python,       ///< 0.3: a Python function, and flags for all but the recipe.
    python_only,  ///< From 0.4: a Python function, and almost no flags.
  };

  std::filesystem::path root;  ///< The directory that holds the `torchtitan` package.
  bool has_run_script = false;
  bool run_script_splits_words = false;

  Configuration configuration = Configuration::toml;
  std::string toml_directory;  ///< Relative to `root`. A wheel leaves the files out.
  std::string batch_flag;      ///< Empty where the batch is given in tokens.
  std::string compile_flag;
  std::string tokenizer_setting;  ///< The line of TOML that names the Llama 3 tokenizer.

  std::vector<std::string> recipes{"bf16"};  ///< The recipes that the plugin can turn on.
  bool has_force_recompute = false;
  std::string float8_name;              ///< Both the converter's name and the prefix of its flags.
  std::string mx_name;                  ///< The same for MXFP8.
  bool takes_torchao_mx_names = false;  ///< Until August 2025, the only name was `mxfp8`.
};

/// Inspects the copy at `root`, or if that is null, the copy that the user's Python would import.
Installation find_installation(const Value& root, const Context& context);

}  // namespace runbench::torchtitan
