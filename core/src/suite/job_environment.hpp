// What a suite puts around a plugin's commands: `env`, `cwd`, `wrap` and `setup`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/plan.hpp"
#include "suite/config.hpp"
#include "suite/placeholders.hpp"
#include "system/environment.hpp"
#include "system/secrets.hpp"

namespace runbench::suite {

/// Moves the values of the suite's secret variables into `env`. Returns the document with `${NAME}`
/// in their places.
Value extract_secrets(Value document, system::Environment& env);

/// The suite's `env`. With `partial`, a variable that needs a case's parameters is left out.
std::map<std::string, Word> suite_env(const Config& config, const Placeholders& placeholders,
                                      bool partial);

/// Applies `env`, `cwd` and `wrap` to the plan of a case.
void surround_case(Plan& plan, const Config& config, const Placeholders& placeholders);

/// Puts the suite's `setup` ahead of the plugin's, and applies `env` and `cwd` to both.
void surround_setup(Plan& plan, const Config& config, const Placeholders& placeholders);

/// Replaces secrets in the plan's words with references to their variables.
void conceal(Plan& plan, const system::Secrets& secrets);

/// The engine, if the command starts a container whose processes runbench cannot end.
std::optional<std::string> container_engine(const std::vector<Word>& argv);

}  // namespace runbench::suite
