#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdlib>
#include <cstring>

namespace runbench::copy_on_write {

/// Returns what follows the directory in the path, or null if the path is outside the directory.
inline const char* rest_after(const char* directory, const char* path) {
  const std::size_t size = std::strlen(directory);
  const bool is_inside =
      std::strncmp(path, directory, size) == 0 && (path[size] == '/' || path[size] == '\0');
  return is_inside ? path + size : nullptr;
}

/// Memory that is mapped on its first use. The library needs no heap, because it also runs in
/// signal handlers, after `vfork` and while a memory allocator starts. It needs little stack,
/// because a thread may have only 16 KiB. A mapping that is held while a child of `vfork` starts
/// its program stays in the parent.
template <std::size_t kBytes>
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    if (bytes_ != nullptr) ::munmap(bytes_, kBytes);
  }

  /// Without the memory, a hook could not tell whether a write is safe, so the process ends.
  char* data() {
    if (bytes_ == nullptr)
      bytes_ = ::mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes_ == MAP_FAILED) std::abort();
    return static_cast<char*>(bytes_);
  }
  static constexpr std::size_t size() { return kBytes; }

 private:
  void* bytes_ = nullptr;
};

/// Only a short path is kept on the stack. The kernel rejects a path that was too long and has been
/// cut.
class Path {
 public:
  Path() { text_[0] = '\0'; }
  explicit Path(const char* text) : Path() { *this += text; }
  Path(const Path& other) : Path(other.c_str()) {}
  Path& operator=(const Path& other) {
    if (this == &other) return *this;
    cut(0);
    *this += other.c_str();
    return *this;
  }
  ~Path() = default;

  const char* c_str() const { return text_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  Path& append(const char* text, std::size_t count) {
    const std::size_t kept = count < PATH_MAX - size_ ? count : PATH_MAX - size_;
    if (size_ + kept > capacity()) grow();
    std::memcpy(text_ + size_, text, kept);
    cut(size_ + kept);
    return *this;
  }
  Path& operator+=(const char* text) { return append(text, std::strlen(text)); }
  Path& operator/=(const char* name) { return (*this += "/") += name; }

  /// `snprintf` would need 2 KiB of stack.
  Path& append_number(unsigned long number) {
    if (number >= 10) append_number(number / 10);
    return append(&"0123456789"[number % 10], 1);
  }

  void cut(std::size_t size) { text_[size_ = size] = '\0'; }
  void remove_last_name() {
    const char* slash = std::strrchr(text_, '/');
    cut(slash == nullptr ? 0 : slash - text_);
  }

  /// Calls `read(buffer, capacity)`, which returns a length or -1. Returns whether it gave text.
  bool fill(auto read) {
    long count = read(text_, capacity());
    const bool may_be_cut = count < 0 ? errno == ERANGE : count == static_cast<long>(capacity());
    if (may_be_cut && text_ == short_text_) {
      grow();
      count = read(text_, capacity());
    }
    cut(count > 0 ? count : 0);
    return !empty();
  }

 private:
  std::size_t capacity() const { return text_ == short_text_ ? sizeof short_text_ - 1 : PATH_MAX; }
  void grow() { text_ = static_cast<char*>(std::memcpy(long_text_.data(), text_, size_)); }

  char short_text_[288];  // NOLINT(*-avoid-c-arrays): std::array may need libstdc++.
  Buffer<PATH_MAX + 1> long_text_;
  char* text_ = short_text_;
  std::size_t size_ = 0;
};

}  // namespace runbench::copy_on_write
