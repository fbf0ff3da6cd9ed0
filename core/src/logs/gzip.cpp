#include "logs/gzip.hpp"

#include <fmt/format.h>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <new>

#include "runbench/plugin/error.hpp"

namespace runbench::logs {
namespace {

class GzipStream final : public ByteStream {
 public:
  GzipStream(std::unique_ptr<ByteStream> archive, std::string name)
      : archive_(std::move(archive)), name_(std::move(name)) {
    constexpr int kGzipHeader = 16;
    if (inflateInit2(&zlib_, MAX_WBITS + kGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  ~GzipStream() override { inflateEnd(&zlib_); }

  std::vector<std::string> warnings() const override {
    if (is_between_members_) return {};
    return {"the gzip archive is cut short, so the end of the log is missing"};
  }

 private:
  std::string_view next() override {
    while (true) {
      if (is_between_members_) skip_padding();
      // Even with no input left, zlib may hold output that did not fit last time.
      if (!is_between_members_ || !input_.empty()) {
        if (const std::size_t size = inflate_some(); size > 0) return {text_.data(), size};
      }
      if (input_.empty()) input_ = archive_->read();
      if (input_.empty()) return {};
    }
  }

  void skip_padding() {
    input_.remove_prefix(std::min(input_.find_first_not_of('\0'), input_.size()));
  }

  std::size_t inflate_some() {
    zlib_.next_in = reinterpret_cast<const Bytef*>(input_.data());
    zlib_.avail_in = static_cast<uInt>(input_.size());
    zlib_.next_out = reinterpret_cast<Bytef*>(text_.data());
    zlib_.avail_out = static_cast<uInt>(text_.size());
    const int status = inflate(&zlib_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      throw Error(fmt::format("the gzip archive '{}' is damaged: {}", name_,
                              zlib_.msg != nullptr ? zlib_.msg : zError(status)),
                  "copy it again; zcat gives what is left of it, which may hold wrong numbers");
    }
    input_.remove_prefix(input_.size() - zlib_.avail_in);
    const std::size_t size = text_.size() - zlib_.avail_out;
    is_between_members_ = status == Z_STREAM_END;
    if (is_between_members_) inflateReset(&zlib_);
    return size;
  }

  std::unique_ptr<ByteStream> archive_;
  std::string name_;
  z_stream zlib_{};
  std::string_view input_;
  std::string text_ = std::string(kLargestChunk, '\0');
  bool is_between_members_ = true;
};

}  // namespace

std::unique_ptr<ByteStream> gunzipped(std::unique_ptr<ByteStream> archive, std::string name) {
  return std::make_unique<GzipStream>(std::move(archive), std::move(name));
}

}  // namespace runbench::logs
