// Decides what format a file or directory has. No other code guesses formats.
#pragma once

#include <filesystem>
#include <variant>

#include "loader/catalog.hpp"
#include "logs/log_file.hpp"
#include "suite/config.hpp"

namespace runbench::store {

/// The option with which one plugin borrows the parser of another.
constexpr const char* kParserOption = "parser";

/// One of runbench's own JSON documents, such as a baseline.
struct OwnDocument {};

struct Detection {
  /// The plugin that recognised the path. It is null for an `OwnDocument`, and if nothing did.
  const loader::LoadedPlugin* plugin = nullptr;
  /// Holds `Results` if a reporter read the path, `SavedRuns` if a parser reads it as a whole, an
  /// unread `LogFile` if a parser reads its lines, and nothing for a directory of no known format.
  std::variant<std::monostate, OwnDocument, Results, SavedRuns, logs::LogFile> content;
};

/// Asks the suite's plugin, or all plugins if the suite names none. runbench's own documents come
/// first, and then the plugins in order of `Priority`. Within one priority, a plugin that reads the
/// path as a whole comes before the parser that recognises the most lines. A named plugin gets any
/// other file as a log. Throws if no plugin recognises a file.
Detection detect_format(const std::filesystem::path& path, const suite::Config& config,
                        loader::Catalog& catalog);

/// Returns the loaded plugin whose parser best fits the log's lines, or null if none fits. It
/// consumes the lines that it looks at.
const loader::LoadedPlugin* detect_log(logs::LogFile& log, const loader::Catalog& catalog);

/// Returns whether the directory holds results of the tool that the suite's plugin replaces.
bool holds_plugin_results(const std::filesystem::path& directory, const suite::Config& config,
                          loader::Catalog& catalog);

}  // namespace runbench::store
