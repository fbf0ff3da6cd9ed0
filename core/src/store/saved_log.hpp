#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "logs/log_file.hpp"
#include "measure/log_reader.hpp"

namespace runbench::store {

/// A log of a job that runbench did not launch. It may be a pipe, which can be read only once.
class SavedLog {
 public:
  explicit SavedLog(const std::filesystem::path& path) : file_(logs::LogFile::saved(path)) {}

  /// Returns the next bytes for detecting the format, and keeps them for `feed`.
  std::string_view preview();
  std::size_t previewed_bytes() const { return previewed_.size(); }

  /// Gives the whole log to the reader, and returns warnings about what could not be read.
  std::vector<std::string> feed(measure::LogReader& reader, bool may_read_ahead) &&;

 private:
  logs::LogFile file_;
  std::string previewed_;
};

}  // namespace runbench::store
