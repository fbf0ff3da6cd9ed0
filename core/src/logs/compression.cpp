#include "logs/compression.hpp"

#include <archive.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <zlib.h>

namespace runbench::logs {
namespace {

/// libarchive does not verify gzip's checksum, and would return wrong numbers from a damaged file.
/// So the file is read through zlib's `gzread`, which passes every other format on unchanged.
class DecompressedStream final : public ByteStream {
 public:
  DecompressedStream(const formats::Descriptor& file, std::filesystem::path path)
      : path_(std::move(path)),
        file_(::gzdopen(::fcntl(file.get(), F_DUPFD_CLOEXEC, 0), "rb"), ::gzclose) {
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
    int gzip_status = Z_OK;
    ::gzerror(file_.get(), &gzip_status);
    if (gzip_status == Z_ERRNO) throw formats::file_error("read", path_);
    if (gzip_status == Z_OK && status_ == ARCHIVE_EOF) return;
    is_cut_short_ = gzip_status == Z_BUF_ERROR || (gzip_status == Z_OK && is_at_end_of_file_);
    if (is_cut_short_ && has_text_) return;
    throw Error(fmt::format("the archive '{}' is {}", path_.string(),
                            is_cut_short_ ? "cut short, and no part of it can be read" : "damaged"),
                "copy it again; what can be recovered from it may hold wrong numbers");
  }

  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::string buffer_ = std::string(kLargestChunk, '\0');
  std::unique_ptr<archive, int (*)(archive*)> archive_{::archive_read_new(), ::archive_read_free};
  int status_ = ARCHIVE_OK;
  bool is_at_end_of_file_ = false;
  bool is_cut_short_ = false;
  bool has_text_ = false;
};

}  // namespace

std::unique_ptr<ByteStream> decompressed(const formats::Descriptor& file,
                                         const std::filesystem::path& path) {
  return std::make_unique<DecompressedStream>(file, path);
}

}  // namespace runbench::logs
