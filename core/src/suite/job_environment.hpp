// Completes a plugin's commands with what the suite says: `env`, `cwd`, `python`, `wrap`, `setup`
// and `ssh_config`.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/launcher.hpp"
#include "suite/config.hpp"
#include "suite/placeholders.hpp"
#include "system/environment.hpp"
#include "system/secrets.hpp"

namespace runbench::suite {

/// Moves the values of the suite's secret variables into `env`. Returns the document with `${NAME}`
/// in their places.
Value extract_secrets(Value document, system::Environment& env);

/// A stored suite has `${RUNBENCH_VALUE_OF_NAME}` where it held the value of the secret variable
/// NAME. A plain `${NAME}` outside `env` is the user's own text, which is meant for the job.
constexpr const char* kValueOfPrefix = "RUNBENCH_VALUE_OF_";

/// Puts the values of those variables back, or throws if one is not set.
Value with_secrets_restored(Value document, const system::Environment& env);

/// Returns the suite's `env`. With `partial`, it omits a variable that needs a case's parameters.
std::map<std::string, Word> suite_env(const Config& config, const Placeholders& placeholders,
                                      bool partial);

/// Applies `env`, `cwd`, `python` and `wrap` to the plan of a case.
void complete_case_plan(Plan& plan, const Config& config, const Placeholders& placeholders);

/// Puts the suite's `setup` before the plugin's, and applies `env`, `cwd` and `python` to both.
void complete_setup_plan(Plan& plan, const Config& config, const Placeholders& placeholders);

/// Makes a plan that names other hosts, and any Open MPI in it, use the suite's `ssh_config`.
void apply_ssh_config(Plan& plan, const Context& context);

/// Replaces the secrets in the plan's words with references to their variables.
void conceal(Plan& plan, const system::Secrets& secrets);

/// Returns a command as named settings, so that two commands can be compared. Each flag maps to its
/// value, each variable is named `$NAME`, and the remaining words are named `command`.
Value settings_of(const Command& command);

/// Returns words such as `docker run` if the command runs in a container.
std::optional<std::string> container_engine(const std::vector<Word>& argv);

/// Does the same, but not for `podman run`, whose processes stay in the job's tree.
std::optional<std::string> detached_container_engine(const std::vector<Word>& argv);

}  // namespace runbench::suite
