#pragma once

#include <climits>
#include <cstddef>
#include <cstring>

namespace runbench::copy_on_write {

/// Returns what follows the directory in the path, or null if the path is outside the directory.
inline const char* rest_after(const char* directory, const char* path) {
  const std::size_t size = std::strlen(directory);
  const bool is_inside =
      std::strncmp(path, directory, size) == 0 && (path[size] == '/' || path[size] == '\0');
  return is_inside ? path + size : nullptr;
}

/// A path that needs no heap, because the library also runs in signal handlers, after `vfork` and
/// while a memory allocator starts. The kernel rejects a path that was too long and has been cut.
class Path {
 public:
  Path() { text_[0] = '\0'; }
  explicit Path(const char* text) : Path() { *this += text; }

  const char* c_str() const { return text_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  Path& append(const char* text, std::size_t count) {
    const std::size_t kept = count < PATH_MAX - size_ ? count : PATH_MAX - size_;
    std::memcpy(text_ + size_, text, kept);
    cut(size_ + kept);
    return *this;
  }
  Path& operator+=(const char* text) { return append(text, std::strlen(text)); }
  Path& operator/=(const char* name) { return (*this += "/") += name; }

  void cut(std::size_t size) { text_[size_ = size] = '\0'; }
  void remove_last_name() {
    const char* slash = std::strrchr(text_, '/');
    cut(slash == nullptr ? 0 : slash - text_);
  }

  /// Calls `read(buffer, capacity)`, which returns a length or -1. Returns whether it gave text.
  bool fill(auto read) {
    const long count = read(text_, PATH_MAX);
    cut(count > 0 ? count : 0);
    return !empty();
  }

 private:
  char text_[PATH_MAX + 1];  // NOLINT(*-avoid-c-arrays): std::array may need libstdc++.
  std::size_t size_ = 0;
};

}  // namespace runbench::copy_on_write
