// Reads and writes files, with errors that name the file and the cause.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "runbench/plugin/error.hpp"
#include "runbench/plugin/value.hpp"

namespace runbench::formats {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

/// Returns the error "cannot <action> '<path>': <errno's text>".
Error file_error(std::string_view action, const std::filesystem::path& path);

/// Reads up to `size` bytes, and returns how many there were: 0 at the end of the file.
std::size_t read_some(int fd, char* buffer, std::size_t size, const std::filesystem::path& name);
void write_all(int fd, std::string_view bytes, const std::filesystem::path& name);

constexpr std::size_t kMaxDocumentBytes = std::size_t{512} << 20U;

/// Returns a file's text as UTF-8, whatever its byte-order mark. Throws if it is over `limit`.
std::string read_text(const std::filesystem::path& path, std::size_t limit = kMaxDocumentBytes);

/// Returns the text of the first `size` bytes, or nothing if the file cannot be read.
std::string read_head(const std::filesystem::path& path, std::size_t size);

/// Returns the last bytes after offset `from`, up to 64 KiB, or nothing if there is no file.
std::string read_tail(const std::filesystem::path& path, std::uintmax_t from = 0);

/// Returns 0 if there is no such file.
std::uintmax_t size_of(const std::filesystem::path& path);

enum class Durability {
  process,  ///< The file survives if this process is killed.
  machine,  ///< The file also survives a power cut, so the write waits for the disk.
};

/// Replaces the file in one step, so that a reader sees the old text or the new, never a part.
/// A device or a pipe, such as /dev/stdout, is simply written to.
void write_atomically(const std::filesystem::path& path, std::string_view text,
                      Durability durability = Durability::process);

/// Does the same with the text that `produce` passes to its argument piece by piece.
using TextSink = std::function<void(std::string_view)>;
void stream_atomically(const std::filesystem::path& path,
                       const std::function<void(const TextSink&)>& produce, Durability durability);

/// Writes a file that must not exist yet. The write is not atomic.
void write_new(const std::filesystem::path& path, std::string_view text, bool executable = false);

void make_directories(const std::filesystem::path& path);

/// Returns the path itself, or the longest part of it that exists.
std::filesystem::path nearest_existing(const std::filesystem::path& path);

/// Tells whether a relative path, joined to any directory, names something inside that directory.
bool stays_inside(const std::filesystem::path& relative);

/// A workload that is one folder of a larger repository.
struct Project {
  std::string repository;  ///< The name that messages use.
  std::string folder;      ///< The path from the top of the repository.
  std::string landmark;    ///< A file in the folder. With a trailing slash, it is a directory.
};

/// Returns the project's folder. `root` is a plugin's `--root`, which names either that folder or
/// the top of the repository. If it is null, the search starts from the current directory.
std::filesystem::path find_project(const Project& project, const Value& root);

/// Returns the path relative to `root`, or "." for `root` itself, or nothing for a path outside it.
/// Symbolic links are not followed.
inline std::optional<std::filesystem::path> relative_inside(const std::filesystem::path& path,
                                                            const std::filesystem::path& root) {
  std::filesystem::path inside = path.lexically_relative(root);
  if (inside.empty() || *inside.begin() == "..") return std::nullopt;
  return inside;
}

}  // namespace runbench::formats
