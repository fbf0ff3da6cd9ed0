// Keeps what a revision's set-up installs out of the user's Python. The import hook makes pip
// install into the clone, and other installers need a view of the environment there.
#pragma once

#include <filesystem>
#include <set>
#include <vector>

#include "runbench/plugin/plan.hpp"
#include "system/environment.hpp"

namespace runbench::search {

struct Installers {
  bool makes_environment = false;  ///< The set-up creates an environment itself.
  bool bypasses_hook = false;      ///< It installs with a tool such as uv or Poetry.
  /// The active environments, into which such a tool would install.
  std::set<std::filesystem::path> targets;
};

/// Throws if the set-up would install the project into a Python of which no clone can get a view.
Installers find_installers(const Plan& setup, const system::Environment& environment);

/// Returns the part of the import hook that redirects pip.
Plan::File own_packages_module();

/// Puts the console scripts that pip installs into the clone on the commands' `PATH`.
void add_installed_programs(const std::vector<Plan*>& plans, const std::filesystem::path& tree);

}  // namespace runbench::search
