// Finds a suite's scripts and their baselines.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "runbench/plugin/value.hpp"

namespace runbench::mindspeed {

using FilesByCase = std::map<std::string, std::filesystem::path>;

/// These return nothing if the options name no suite, as when files are only compared.
std::optional<std::filesystem::path> scripts_directory(const Value& options);
std::optional<std::filesystem::path> baselines_directory(const Value& options);

/// Returns every `*.sh` below the scripts directory. Throws if there is none, or if two share a
/// name.
FilesByCase find_scripts(const Value& options);

/// Returns every `*.json` directly in the directory, which need not exist.
FilesByCase find_baselines(const std::filesystem::path& directory);

}  // namespace runbench::mindspeed
