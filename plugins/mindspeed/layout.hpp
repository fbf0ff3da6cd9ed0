// Where a suite keeps its scripts and their baselines.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "runbench/plugin/value.hpp"

namespace runbench::mindspeed {

using FilesByCase = std::map<std::string, std::filesystem::path>;

/// Nothing if the options name no suite, as when files are only compared.
std::optional<std::filesystem::path> scripts_directory(const Value& options);
std::optional<std::filesystem::path> baselines_directory(const Value& options);

/// Every `*.sh` below the suite's scripts directory. Throws if there is none, or two share a name.
FilesByCase find_scripts(const Value& options);

/// Every `*.json` directly in the directory, which need not exist.
FilesByCase find_baselines(const std::filesystem::path& directory);

}  // namespace runbench::mindspeed
