#include "logs/log_file.hpp"

#include <archive.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "formats/files.hpp"
#include "formats/unicode.hpp"
#include "logs/container_log.hpp"

namespace runbench::logs {
namespace {

int open_for_reading(const std::filesystem::path& path) {
  const int file = path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                               : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) throw formats::file_error("read", path);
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

/// zlib and libarchive ignore what follows a gzip or bzip2 stream, such as an appended traceback.
/// Both formats end in a binary trailer, so text at the end of the file reveals that.
bool ends_in_text(int file) {
  std::array<unsigned char, 16> end{};
  struct stat status {};
  return ::fstat(file, &status) == 0 &&
         ::pread(file, end.data(), end.size(), status.st_size - std::ssize(end)) > 0 &&
         std::ranges::all_of(end,
                             [](int c) { return std::isprint(c) != 0 || std::isspace(c) != 0; });
}

/// Reads a file that is plain, or compressed with gzip, xz, zstd or bzip2 in one or more members.
/// An archive that is cut short gives what it holds, with a warning. Reading a damaged one throws.
///
/// libarchive does not verify gzip's checksum, and would return wrong numbers from a damaged file.
/// So the file is read through zlib's `gzread`, which passes every other format on unchanged.
class DecompressedStream final : public ByteStream {
 public:
  explicit DecompressedStream(const std::filesystem::path& path)
      : path_(path),
        descriptor_(open_for_reading(path)),
        file_(::gzdopen(descriptor_, "rb"), ::gzclose) {
    if (!file_ || !archive_) throw formats::file_error("read", path_);
    ::archive_read_support_filter_xz(archive_.get());
    ::archive_read_support_filter_zstd(archive_.get());
    ::archive_read_support_filter_bzip2(archive_.get());
    ::archive_read_support_format_raw(archive_.get());
    ::archive_read_support_format_empty(archive_.get());
    status_ = ::archive_read_open(archive_.get(), this, nullptr, read_file, nullptr);
    archive_entry* entry = nullptr;
    if (status_ == ARCHIVE_OK) status_ = ::archive_read_next_header(archive_.get(), &entry);
  }

  std::vector<std::string> warnings() const override {
    if (!is_cut_short_) return {};
    return {"the archive is cut short, so the end of the log is missing"};
  }

 private:
  static la_ssize_t read_file(archive* /*archive*/, void* stream, const void** bytes) {
    auto& self = *static_cast<DecompressedStream*>(stream);
    const int size = ::gzread(self.file_.get(), self.buffer_.data(), kLargestChunk);
    self.is_at_end_of_file_ = size == 0;
    // From zlib 1.3.2, the next read forgets that the file was cut short.
    if (self.gzip_status_ == Z_OK) ::gzerror(self.file_.get(), &self.gzip_status_);
    *bytes = self.buffer_.data();
    return size;
  }

  std::string_view next() override {
    const void* bytes = nullptr;
    std::size_t size = 0;
    for (la_int64_t offset = 0; status_ == ARCHIVE_OK && size == 0;)
      status_ = ::archive_read_data_block(archive_.get(), &bytes, &size, &offset);
    if (status_ != ARCHIVE_OK) check_end();
    has_text_ |= size > 0;
    return {static_cast<const char*>(bytes), size};
  }

  void check_end() {
    if (gzip_status_ == Z_ERRNO) throw formats::file_error("read", path_);
    if (gzip_status_ == Z_OK && status_ == ARCHIVE_EOF) {
      const bool is_plain =
          ::gzdirect(file_.get()) != 0 && ::archive_filter_count(archive_.get()) == 1;
      if (is_plain || !ends_in_text(descriptor_)) return;
      throw Error(fmt::format("the archive '{}' has text after its end", path_.string()),
                  "decompress it, and append that text to the log");
    }
    is_cut_short_ = gzip_status_ == Z_BUF_ERROR || (gzip_status_ == Z_OK && is_at_end_of_file_);
    if (is_cut_short_ && has_text_) return;
    throw Error(fmt::format("the archive '{}' is {}", path_.string(),
                            is_cut_short_ ? "cut short, and no part of it can be read" : "damaged"),
                "copy it again; what can be recovered from it may hold wrong numbers");
  }

  std::filesystem::path path_;
  int descriptor_;  ///< `file_` owns it.
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::string buffer_ = std::string(kLargestChunk, '\0');
  std::unique_ptr<archive, int (*)(archive*)> archive_{::archive_read_new(), ::archive_read_free};
  int status_ = ARCHIVE_OK;
  int gzip_status_ = Z_OK;
  bool is_at_end_of_file_ = false;
  bool is_cut_short_ = false;
  bool has_text_ = false;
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
  auto bytes = std::make_unique<DecompressedStream>(path);
  refuse_tar_and_zip(*bytes, path);
  return LogFile(unwrap_container_log(std::make_unique<Utf8Stream>(std::move(bytes))));
}

}  // namespace runbench::logs
