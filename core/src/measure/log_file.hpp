#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "formats/files.hpp"

namespace runbench::measure {

/// Reads a log in chunks. The file may still be growing.
class LogFile {
 public:
  /// `-` is standard input.
  explicit LogFile(std::filesystem::path path);

  /// The next bytes, valid until the next call. Empty when there are none for now.
  std::string_view read();

 private:
  std::filesystem::path path_;
  formats::Descriptor file_;
  std::string buffer_;
  bool at_start_ = true;
};

}  // namespace runbench::measure
