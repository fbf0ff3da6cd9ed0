// Logs that runbench did not launch.
#pragma once

#include <filesystem>
#include <string>

#include "loader/catalog.hpp"
#include "logs/log_file.hpp"
#include "measure/log_reader.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::measure {

class BareLog {
 public:
  explicit BareLog(const std::filesystem::path& path);

  /// The plugin that recognises the most lines of the first stretch in which any does.
  const loader::LoadedPlugin& detect(loader::Catalog& catalog);

  /// It uses no plugin but the reader's own parsers, so logs may be read side by side.
  RunResult read(LogReader&& reader, bool may_read_ahead) &&;

 private:
  std::filesystem::path path_;
  logs::LogFile file_;
  std::string head_;  ///< What detection consumed; a pipe cannot be read twice.
};

}  // namespace runbench::measure
