// A suite with its flags applied, kept beside its results so that a later command can name it.
#pragma once

#include <filesystem>

#include "runbench/plugin/value.hpp"
#include "system/environment.hpp"

namespace runbench::store {

std::filesystem::path suite_file(const std::filesystem::path& directory);

/// Writes the suite, with `${NAME}` in place of each secret.
void write_suite_file(const std::filesystem::path& directory, Value document,
                      system::Environment environment);

/// Returns the suite as it is stored, or null if it is missing or damaged. A variant of a search
/// has no suite of its own.
Value stored_suite(const std::filesystem::path& directory);

/// Reads the suite with its secrets restored. Its relative paths start from `base`.
Value read_suite_file(const std::filesystem::path& directory, const std::filesystem::path& base);

}  // namespace runbench::store
