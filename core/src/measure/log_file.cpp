#include "measure/log_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "formats/unicode.hpp"

namespace runbench::measure {
namespace {

// Most logs are small, and a large chunk stays within the processor's cache.
constexpr std::size_t kFirstChunk = std::size_t{4} << 10U;
constexpr std::size_t kLargestChunk = std::size_t{128} << 10U;

}  // namespace

LogFile::LogFile(std::filesystem::path path)
    : path_(std::move(path)),
      file_(path_ == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                         : ::open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (!file_) throw formats::file_error("read", path_);
}

std::string_view LogFile::read() {
  buffer_.resize(at_start_ ? kFirstChunk : kLargestChunk);
  const std::string_view bytes(
      buffer_.data(), formats::read_some(file_.get(), buffer_.data(), buffer_.size(), path_));
  if (bytes.empty() || !std::exchange(at_start_, false) || !formats::is_utf16(bytes)) return bytes;

  // PowerShell redirects output as UTF-16. That is rare enough to convert in one piece.
  std::string whole(bytes);
  for (std::string_view more = read(); !more.empty(); more = read()) whole += more;
  buffer_ = formats::decode_text(std::move(whole));
  return buffer_;
}

}  // namespace runbench::measure
