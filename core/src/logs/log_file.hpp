#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "logs/byte_stream.hpp"

namespace runbench::logs {

/// Reads a log's text in chunks.
class LogFile {
 public:
  /// A job's own output, which may still be growing. `-` is standard input.
  explicit LogFile(const std::filesystem::path& path);

  /// A log as someone kept it: perhaps gzipped, or in a container runtime's records. It refuses
  /// other archives.
  static LogFile saved(const std::filesystem::path& path);

  /// The next bytes, valid until the next call. Empty when there are none for now.
  std::string_view read();

  /// What could not be read. Ask at the end.
  std::vector<std::string> warnings() const { return stream_->warnings(); }

 private:
  std::unique_ptr<ByteStream> stream_;
  bool knows_encoding_ = false;
};

}  // namespace runbench::logs
