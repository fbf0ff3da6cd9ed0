// The kinds of thing that can be read as results.
#pragma once

#include <filesystem>
#include <optional>

#include "loader/catalog.hpp"
#include "runbench/plugin/results.hpp"
#include "system/parallel.hpp"

namespace runbench::store {

/// Whether the file starts like one of runbench's own JSON documents.
bool is_own_document(const std::filesystem::path& path);

/// What the suite's plugin, or with none any plugin, makes of the path.
std::optional<Results> read_with_plugin(const std::filesystem::path& path, const Value& document,
                                        loader::Catalog& catalog);

/// One case, from a bare log. `curves` names metrics whose series are to be kept. An
/// `explanation` is told which lines gave which figures. The turn is passed once the catalog is no
/// longer needed.
Results read_log(const std::filesystem::path& path, const Value& document, loader::Catalog& catalog,
                 const std::vector<std::string>& curves, std::string* explanation,
                 system::Turn& turn);

/// Reads the series of those metrics from the raw logs, where the results have a directory of
/// runbench's and lack them.
void add_curves(Results& results, const std::vector<std::string>& metrics,
                loader::Catalog& catalog);

/// A result directory, worked out again from its raw logs. With a plugin and options named, their
/// reading replaces the stored one, as when a pattern was wrong.
Results read_again(const std::filesystem::path& root, const Value& document,
                   loader::Catalog& catalog, const std::vector<std::string>& curves,
                   std::string* explanation);

}  // namespace runbench::store
