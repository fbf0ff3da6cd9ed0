// Queries the user's Python. No query imports one of the user's packages, so all are quick.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/detail/codec.hpp"
#include "runbench/plugin/value.hpp"
#include "system/environment.hpp"

namespace runbench::system {

/// Returns "python", or "python3" if only that is on PATH.
std::string default_python();

/// Returns whether the file is named like an interpreter, as `python` and `python3.12` are.
bool is_interpreter(const std::filesystem::path& program);

/// Returns whether this is the `bin` directory of a virtual environment or a conda environment.
bool is_environment_bin(const std::filesystem::path& directory);

/// Returns the program if it is an interpreter, or else the interpreter in its `#!` line.
std::optional<std::string> python_of(const std::filesystem::path& program);

std::optional<std::string> find_python_package(const std::string& python, const std::string& name,
                                               const Environment& env);

/// Returns `{executable, version, packages: {NAME: VERSION}}`, or null if the query fails.
Value describe_python(const std::string& python, const Environment& env);

/// What an interpreter can import, apart from its standard library and its script's directory.
struct PythonImports {
  std::string environment;  ///< `sys.prefix`, or empty outside an environment.
  /// A checksum for each installed distribution and top-level module, and the version of Python.
  std::map<std::string, std::string> packages;
  std::vector<std::string> sites;    ///< The directories into which packages are installed.
  std::vector<std::string> sources;  ///< The directories of PYTHONPATH and of editable installs.
  /// For each top-level module that was copied from a local project, that project's directory.
  std::map<std::string, std::string> copies;
};

RUNBENCH_FIELDS(PythonImports, environment, packages, sites, sources, copies);

/// Returns the program for `python -c` that prints a `PythonImports` as one line of JSON.
const char* imports_query();

/// Reads the size and time of every installed module. The result is empty if the query fails.
PythonImports describe_imports(const std::string& python, const Environment& env,
                               const std::filesystem::path& cwd);

}  // namespace runbench::system
