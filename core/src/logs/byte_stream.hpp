#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace runbench::logs {

constexpr std::size_t kLargestChunk = std::size_t{256} << 10U;

/// Bytes in chunks: those of a file, or what another stream decodes to.
class ByteStream {
 public:
  ByteStream() = default;
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  /// The next bytes, valid until the next call. Empty when there are none for now.
  std::string_view read() {
    if (ahead_.empty()) return next();
    given_ = std::exchange(ahead_, {});
    return given_;
  }

  /// What `read` will give: at least `size` bytes, if there are so many.
  std::string_view peek(std::size_t size) {
    while (ahead_.size() < size) {
      const std::string_view more = next();
      if (more.empty()) break;
      ahead_ += more;
    }
    return ahead_;
  }

  /// What was lost on the way. Ask once all is read.
  virtual std::vector<std::string> warnings() const = 0;

 private:
  virtual std::string_view next() = 0;

  std::string ahead_;
  std::string given_;
};

}  // namespace runbench::logs
