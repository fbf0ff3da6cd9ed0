#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace runbench::logs {

constexpr std::size_t kLargestChunk = std::size_t{256} << 10U;
constexpr std::size_t kLongestPeek = std::size_t{16} << 20U;

/// A source of bytes that is read in chunks: a file, or the decoded form of another stream.
class ByteStream {
 public:
  ByteStream() = default;
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  /// Returns the next bytes, which are valid until the next call, or none if there are none yet.
  std::string_view read() {
    if (peeked_.empty()) return next();
    returned_.assign(peeked_, start_, kLargestChunk);
    start_ += returned_.size();
    if (start_ == peeked_.size()) {
      std::string().swap(peeked_);
      start_ = 0;
    }
    return returned_;
  }

  /// Returns the unread bytes without consuming them: at least `size`, unless the stream is
  /// shorter.
  std::string_view peek(std::size_t size) {
    // Growing by steps would hold two copies, while reserved pages cost nothing until they are
    // used.
    if (size > kLargestChunk) peeked_.reserve(kLongestPeek + kLargestChunk);
    while (peeked_.size() < start_ + size) {
      const std::string_view more = next();
      if (more.empty()) break;
      peeked_ += more;
    }
    return std::string_view(peeked_).substr(start_);
  }

  /// Describes the data that could not be read. Call it at the end of the stream.
  virtual std::vector<std::string> warnings() const { return {}; }

 private:
  virtual std::string_view next() = 0;

  std::string peeked_;
  std::size_t start_ = 0;  ///< How much of `peeked_` has been read.
  std::string returned_;
};

}  // namespace runbench::logs
