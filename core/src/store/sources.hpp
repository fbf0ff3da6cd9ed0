// The kinds of thing that can be read as results.
#pragma once

#include <filesystem>
#include <optional>

#include "host/catalog.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::store {

/// Whether the file starts like one of runbench's own JSON documents.
bool is_own_document(const std::filesystem::path& path);

/// What the suite's plugin, or with none any plugin, makes of the path.
std::optional<Results> read_with_plugin(const std::filesystem::path& path, const Value& document,
                                        host::Catalog& catalog);

/// One case, from a bare log.
Results read_log(const std::filesystem::path& path, const Value& document, host::Catalog& catalog);

/// A result directory, worked out again from its raw logs. With a plugin and options named, their
/// reading replaces the stored one, as when a pattern was wrong.
Results read_again(const std::filesystem::path& root, const Value& document,
                   host::Catalog& catalog);

}  // namespace runbench::store
