#include "logs/log_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "formats/files.hpp"
#include "formats/unicode.hpp"
#include "logs/compression.hpp"
#include "logs/container_log.hpp"

namespace runbench::logs {
namespace {

formats::Descriptor open_for_reading(const std::filesystem::path& path) {
  formats::Descriptor file(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                       : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw formats::file_error("read", path);
  return file;
}

class FileStream final : public ByteStream {
 public:
  explicit FileStream(const std::filesystem::path& path)
      : path_(path), file_(open_for_reading(path)) {}

 private:
  /// Most logs are small or grow slowly, so the buffer grows only when a read has filled it.
  static constexpr std::size_t kFirstChunk = std::size_t{4} << 10U;

  std::string_view next() override {
    if (was_filled_) buffer_.resize(std::min(4 * buffer_.size(), kLargestChunk));
    const std::size_t size = formats::read_some(file_.get(), buffer_.data(), buffer_.size(), path_);
    was_filled_ = size == buffer_.size();
    return {buffer_.data(), size};
  }

  std::filesystem::path path_;
  formats::Descriptor file_;
  std::string buffer_ = std::string(kFirstChunk, '\0');
  bool was_filled_ = false;
};

/// Converts a log to UTF-8. PowerShell, for one, redirects output as UTF-16.
class Utf8Stream final : public ByteStream {
 public:
  explicit Utf8Stream(std::unique_ptr<ByteStream> source) : source_(std::move(source)) {}

  std::vector<std::string> warnings() const override { return source_->warnings(); }

 private:
  std::string_view next() override {
    for (auto bytes = source_->read(); !bytes.empty(); bytes = source_->read()) {
      if (const std::string_view text = decoder_.decode(bytes); !text.empty()) return text;
    }
    return {};
  }

  std::unique_ptr<ByteStream> source_;
  formats::TextDecoder decoder_;
};

/// A tar file would otherwise be read as one log, and its members as attempts of one run.
void refuse_tar_and_zip(ByteStream& stream, const std::filesystem::path& path) {
  using namespace std::string_view_literals;
  constexpr std::size_t kTarMagicAt = 257;
  const std::string_view head = stream.peek(kTarMagicAt + 8);
  const std::string_view magic = head.substr(std::min(kTarMagicAt, head.size()));
  const bool is_tar = magic.starts_with("ustar\0"sv) || magic.starts_with("ustar  \0"sv);
  if (!is_tar && !head.starts_with("PK\x03\x04")) return;
  throw Error(fmt::format("'{}' is a {} archive, not a log", path.string(), is_tar ? "tar" : "zip"),
              fmt::format("pipe the log in: {} FILE LOG | runbench parse -",
                          is_tar ? "tar -xOf" : "unzip -p"));
}

}  // namespace

LogFile::LogFile(const std::filesystem::path& path)
    : stream_(std::make_unique<Utf8Stream>(std::make_unique<FileStream>(path))) {}

LogFile LogFile::saved(const std::filesystem::path& path) {
  std::unique_ptr<ByteStream> bytes = decompressed(open_for_reading(path), path);
  refuse_tar_and_zip(*bytes, path);
  return LogFile(unwrap_container_log(std::make_unique<Utf8Stream>(std::move(bytes))));
}

}  // namespace runbench::logs
