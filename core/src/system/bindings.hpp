// Resolves the references in a plan, such as `{run_dir}`, to their values for one run.
#pragma once

#include <map>
#include <string>

#include "runbench/plugin/plan.hpp"
#include "system/environment.hpp"

namespace runbench::system {

/// The values that a plan's references have in one run.
struct Bindings {
  std::string run_dir;
  std::string result_dir;
  std::string port;
  std::string devices;
  std::string node_rank = "0";
  std::string master_addr = "localhost";
  std::map<std::string, std::string> facts;  ///< The facts of the run that this one follows.
  const Environment* environment = nullptr;
};

/// Throws if the word needs a variable that is not set.
std::string resolve(const Word& word, const Bindings& bindings);

std::vector<std::string> resolve(const std::vector<Word>& words, const Bindings& bindings);

/// Returns the complete environment in which the command runs.
Environment environment_of(const Command& command, const Bindings& bindings);

/// Calls `visit` on each argument, variable value and directory of the plan.
template <class Visit>
void for_each_word(const Plan& plan, Visit visit) {
  for (const Command& command : plan.commands) {
    for (const Word& word : command.argv) visit(word);
    for (const auto& [name, value] : command.env) visit(value);
    visit(command.cwd);
  }
  for (const Plan::Copy& copy : plan.copies) visit(copy.path);
}

bool refers_to(const Plan& plan, Word::Kind kind);

}  // namespace runbench::system
