// Finds a suite's scripts and baselines, and reads a script's requirements without running it.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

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

struct Requirements {
  std::optional<int> npus;  ///< NPUs on each node. If the script has several counts, the largest.
  int nodes = 1;
  bool picks_devices = false;
  std::set<std::string> locks;  ///< Its fixed ports, and msrun's log directories.
};

/// Follows plain assignments, `$NAME` and `${NAME:-default}`. A computed value counts as unknown.
Requirements requirements_of(std::string_view script);

}  // namespace runbench::mindspeed
