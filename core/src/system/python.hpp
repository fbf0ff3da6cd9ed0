// Questions for the user's Python. None imports a package, so each takes a moment.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "runbench/plugin/value.hpp"
#include "system/environment.hpp"

namespace runbench::system {

/// "python", or "python3" where only that is on PATH.
std::string default_python();

/// The interpreter behind a program: itself, or the one in its `#!` line, as for `torchrun`.
std::optional<std::string> python_of(const std::filesystem::path& program);

std::optional<std::string> find_python_package(const std::string& python, const std::string& name,
                                               const Environment& env);

/// `{executable, version, packages: {NAME: VERSION}}`, or null if the interpreter cannot say.
Value describe_python(const std::string& python, const Environment& env);

}  // namespace runbench::system
