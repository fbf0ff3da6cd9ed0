// Questions for the user's Python. None imports a package, so each takes a moment.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/value.hpp"
#include "system/environment.hpp"

namespace runbench::system {

/// "python", or "python3" where only that is on PATH.
std::string default_python();

/// Whether the file is named like an interpreter, as `python` and `python3.12` are.
bool is_interpreter(const std::filesystem::path& program);

/// Whether this is the `bin` directory of a virtual environment or of a conda environment.
bool is_environment_bin(const std::filesystem::path& directory);

/// The interpreter behind a program: itself, or the one in its `#!` line, as for `torchrun`.
std::optional<std::string> python_of(const std::filesystem::path& program);

std::optional<std::string> find_python_package(const std::string& python, const std::string& name,
                                               const Environment& env);

/// `{executable, version, packages: {NAME: VERSION}}`, or null if the interpreter cannot say.
Value describe_python(const std::string& python, const Environment& env);

/// What an interpreter can import, apart from its standard library and its script's directory.
struct PythonImports {
  std::string environment;  ///< Its prefix, or empty for a Python that is in no environment.
  /// A checksum for each installed distribution and top-level module, and the version of Python.
  std::map<std::string, std::string> packages;
  std::vector<std::string> sources;  ///< The directories of PYTHONPATH and of editable installs.
  /// For each top-level module that was copied from a local project, that project's directory.
  std::map<std::string, std::string> copies;
};

void fields(auto& io, PythonImports& self) {
  io("environment", self.environment);
  io("packages", self.packages);
  io("sources", self.sources);
  io("copies", self.copies);
}

/// Looks at the size and time of every installed module. Empty if the interpreter cannot say.
PythonImports describe_imports(const std::string& python, const Environment& env,
                               const std::filesystem::path& cwd);

}  // namespace runbench::system
