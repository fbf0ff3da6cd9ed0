// These functions call the kernel directly, so that they reach no hook.
#pragma once

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "old_glibc.hpp"
#include "path.hpp"
#include "system/clone_links.hpp"

namespace runbench::copy_on_write {

class KeptErrno {
 public:
  KeptErrno() = default;
  KeptErrno(const KeptErrno&) = delete;
  KeptErrno& operator=(const KeptErrno&) = delete;
  ~KeptErrno() { errno = value; }

  int value = errno;
};

class File {
 public:
  File(const Path& path, int flags, int directory = AT_FDCWD)
      : descriptor_(static_cast<int>(
            ::syscall(SYS_openat, directory, path.c_str(), flags | O_CLOEXEC, 0600))) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    const KeptErrno kept;
    if (*this) ::close(descriptor_);
  }

  explicit operator bool() const { return descriptor_ >= 0; }
  int get() const { return descriptor_; }

 private:
  int descriptor_;
};

inline bool read_link(int directory, const char* path, Path& target) {
  return target.fill([&](char* buffer, std::size_t capacity) {
    return ::syscall(SYS_readlinkat, directory, path, buffer, capacity);
  });
}

/// Returns the canonical path of an open directory, or of the working directory.
inline Path path_of(int directory) {
  Path path;
  if (directory == AT_FDCWD) {
    path.fill(
        [](char* buffer, std::size_t size) { return ::syscall(SYS_getcwd, buffer, size) - 1; });
  } else {
    read_link(AT_FDCWD, Path("/proc/self/fd/").append_number(directory).c_str(), path);
  }
  return path;
}

inline bool read_status(int directory, const char* path, struct stat& status, int flags = 0) {
  return ::syscall(SYS_newfstatat, directory, path, &status, flags) == 0;
}

/// Calls `visit` with each name in the directory. Returns false as soon as that or the reading
/// fails.
bool for_each_name(const File& directory, auto visit) {
  Buffer<4096> buffer;
  char* const entries = buffer.data();
  long size = 0;
  while ((size = ::syscall(SYS_getdents64, directory.get(), entries, buffer.size())) > 0) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries + at);
      const char* name = entries + at + offsetof(dirent64, d_name);
      if (std::strcmp(name, ".") != 0 && std::strcmp(name, "..") != 0 && !visit(name)) return false;
      at += entry->d_reclen;
    }
  }
  return size == 0;
}

/// Returns the path from which this library was loaded.
inline const char* library_path() {
  static const char* path = nullptr;
  if (Dl_info library; path == nullptr && ::dladdr(&path, &library) != 0) path = library.dli_fname;
  return path;
}

inline Path library_directory() {
  Path directory(library_path());
  directory.remove_last_name();
  return directory;
}

inline Path beside(const char* file, const char* name) {
  Path path(file);
  path.remove_last_name();
  return path /= name;
}

inline Path beside_library(const char* name) { return beside(library_path(), name); }

inline void append_to_list(const char* name, const char* path) {
  const File list(beside_library(name), O_WRONLY | O_APPEND | O_CREAT);
  ::syscall(SYS_write, list.get(), path, std::strlen(path) + 1);
}

/// Records that a process without this library may use the links for the job.
inline void note_bypass() {
  const KeptErrno kept;
  const File created(beside_library(system::kBypassedFile), O_WRONLY | O_CREAT);
}

/// Reads one of the lists beside the library, in which each path ends with a NUL byte.
class PathList {
 public:
  explicit PathList(const char* name) {
    const File list(beside_library(name), O_RDONLY);
    const off_t size = ::lseek(list.get(), 0, SEEK_END);
    text_ = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, list.get(), 0);
    size_ = text_ == MAP_FAILED ? 0 : size;
  }
  PathList(const PathList&) = delete;
  PathList& operator=(const PathList&) = delete;
  ~PathList() {
    if (size_ != 0) ::munmap(text_, size_);
  }

  /// Returns null at the end. Another process may be halfway through appending a path.
  const char* next() {
    if (at_ == size_) return nullptr;
    const char* path = static_cast<const char*>(text_) + at_;
    const std::size_t length = ::strnlen(path, size_ - at_);
    if (at_ + length == size_) return nullptr;
    at_ += length + 1;
    return path;
  }

  void rewind() { at_ = 0; }
  std::size_t size_in_bytes() const { return size_; }

 private:
  void* text_;
  std::size_t size_;
  std::size_t at_ = 0;
};

}  // namespace runbench::copy_on_write
