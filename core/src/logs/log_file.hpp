#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "logs/byte_stream.hpp"

namespace runbench::logs {

/// Reads a log in chunks, as UTF-8. The path `-` stands for standard input.
class LogFile {
 public:
  /// Opens a job's own output, which may still be growing.
  explicit LogFile(const std::filesystem::path& path);

  /// Opens a log that someone saved. It may be compressed, or consist of a container runtime's
  /// records. Throws for an archive of several files.
  static LogFile saved(const std::filesystem::path& path);

  /// Returns the next bytes, which are valid until the next call, or none if there are none yet.
  std::string_view read() { return stream_->read(); }
  /// Returns the first unread bytes without consuming them. See `ByteStream::peek`.
  std::string_view peek(std::size_t size) { return stream_->peek(size); }

  /// Describes the data that could not be read. Call it at the end of the log.
  std::vector<std::string> warnings() const { return stream_->warnings(); }

 private:
  explicit LogFile(std::unique_ptr<ByteStream> stream) : stream_(std::move(stream)) {}

  std::unique_ptr<ByteStream> stream_;
};

}  // namespace runbench::logs
