#include "logs/log_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "formats/files.hpp"
#include "formats/unicode.hpp"
#include "logs/container_log.hpp"
#include "logs/gzip.hpp"

namespace runbench::logs {
namespace {

constexpr std::size_t kMarkBytes = 2;  // Of gzip's signature, and of UTF-16's byte-order mark.

class FileStream final : public ByteStream {
 public:
  explicit FileStream(std::filesystem::path path)
      : path_(std::move(path)),
        file_(path_ == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                           : ::open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (!file_) throw formats::file_error("read", path_);
  }

  std::vector<std::string> warnings() const override { return {}; }

 private:
  /// Most logs are small or come slowly, so chunks grow only while they are filled.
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

/// PowerShell redirects output as UTF-16.
class Utf16Stream final : public ByteStream {
 public:
  explicit Utf16Stream(std::unique_ptr<ByteStream> source) : source_(std::move(source)) {}

  std::vector<std::string> warnings() const override { return source_->warnings(); }

 private:
  std::string_view next() override {
    do {
      const std::string_view bytes = source_->read();
      if (bytes.empty()) return {};
      held_ += bytes;
      std::size_t whole = held_.size() - held_.size() % 2;
      const auto high_byte =
          static_cast<unsigned char>(held_[whole - (held_[0] == '\xfe' ? 2 : 1)]);
      if ((high_byte & 0xfcU) == 0xd8) whole -= 2;  // The first half of a surrogate pair.
      text_ = formats::decode_text(held_.substr(0, whole));
      held_.erase(kMarkBytes, whole - kMarkBytes);
    } while (text_.empty());
    return text_;
  }

  std::unique_ptr<ByteStream> source_;
  std::string held_;  ///< The byte-order mark, then the start of a character.
  std::string text_;
};

/// A tar file would otherwise be read as one log, and its members as attempts.
void refuse_archive(ByteStream& stream, const std::filesystem::path& path) {
  struct Archive {
    std::size_t offset;
    std::string_view signature;
    const char* kind;
    const char* unpacker;
  };
  using namespace std::string_view_literals;
  constexpr std::array kArchives{
      Archive{0, "\x28\xb5\x2f\xfd", "zstd", "zstdcat FILE"},
      Archive{0, "\3757zXZ", "xz", "xzcat FILE"},
      Archive{4, "1AY&SY", "bzip2", "bzcat FILE"},
      Archive{0, "PK\x03\x04", "zip", "unzip -p FILE LOG"},
      Archive{257, "ustar\0"sv, "tar", "tar -xOf FILE LOG"},
      Archive{257, "ustar  \0"sv, "tar", "tar -xOf FILE LOG"},
  };
  for (const auto& [offset, signature, kind, unpacker] : kArchives) {
    const std::string_view head = stream.peek(offset + signature.size());
    if (head.size() < offset || !head.substr(offset).starts_with(signature)) continue;
    throw Error(fmt::format("'{}' is an archive ({}), not a log", path.string(), kind),
                fmt::format("pipe the log in: {} | runbench parse -", unpacker));
  }
}

}  // namespace

LogFile::LogFile(const std::filesystem::path& path) : stream_(std::make_unique<FileStream>(path)) {}

LogFile LogFile::saved(const std::filesystem::path& path) {
  LogFile log(path);
  std::unique_ptr<ByteStream>& stream = log.stream_;
  if (is_gzip(stream->peek(kMarkBytes))) stream = gunzipped(std::move(stream), path.string());
  refuse_archive(*stream, path);
  if (is_docker_log(*stream)) {
    stream = docker_output(std::move(stream));
  } else if (is_cri_log(*stream)) {
    stream = joined_cri_records(std::move(stream));
  }
  return log;
}

std::string_view LogFile::read() {
  if (!knows_encoding_) {
    const std::string_view head = stream_->peek(kMarkBytes);
    if (head.empty()) return {};
    knows_encoding_ = true;
    if (formats::is_utf16(head)) stream_ = std::make_unique<Utf16Stream>(std::move(stream_));
  }
  return stream_->read();
}

}  // namespace runbench::logs
