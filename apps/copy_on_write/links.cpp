#include "links.hpp"

#include <dirent.h>
#include <dlfcn.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "old_glibc.hpp"
#include "system/clone_links.hpp"

// NOLINTBEGIN(*-avoid-c-arrays): std::array may need libstdc++.
namespace runbench::copy_on_write {
namespace {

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

bool read_link(int directory, const char* path, Path& target) {
  return target.fill([&](char* buffer, std::size_t capacity) {
    return ::syscall(SYS_readlinkat, directory, path, buffer, capacity);
  });
}

bool read_status(int directory, const char* path, struct stat& status, int flags = 0) {
  return ::syscall(SYS_newfstatat, directory, path, &status, flags) == 0;
}

bool is_shared_target(const Path& target) {
  return rest_after(system::kSharedLinkPrefix, target.c_str()) != nullptr;
}

Path beside_library(const char* name) {
  Path path(library_path());
  path.remove_last_name();
  return path /= name;
}

/// Returns the canonical path of an open directory, or of the working directory.
Path path_of(int directory) {
  Path path;
  if (directory == AT_FDCWD) {
    path.fill(
        [](char* buffer, std::size_t size) { return ::syscall(SYS_getcwd, buffer, size) - 1; });
  } else {
    char link[32];
    std::snprintf(link, sizeof link, "/proc/self/fd/%d", directory);
    read_link(AT_FDCWD, link, path);
  }
  return path;
}

/// Returns whether the file or directory has changed since the clone's links were made.
bool has_changed(const struct stat& status) {
  static std::atomic<long> seconds = 0;
  static std::atomic<long> nanoseconds = 0;
  if (struct stat library{}; seconds == 0 && read_status(AT_FDCWD, library_path(), library)) {
    nanoseconds = library.st_mtim.tv_nsec;
    seconds = library.st_mtim.tv_sec;
  }
  return seconds != 0 && system::has_changed_since({seconds, nanoseconds}, status);
}

void note_change(const Path& path) {
  const Path original = path_of(File(path, O_PATH).get());
  const File list(beside_library(system::kChangedDataFile), O_WRONLY | O_APPEND);
  ::syscall(SYS_write, list.get(), original.c_str(), original.size() + 1);
}

/// Calls `visit` with each name in the directory. Returns false as soon as that or the reading
/// fails.
bool for_each_name(const File& directory, auto visit) {
  alignas(dirent64) char entries[4096];
  long size = 0;
  while ((size = ::syscall(SYS_getdents64, directory.get(), entries, sizeof entries)) > 0) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries + at);
      const char* name = entries + at + offsetof(dirent64, d_name);
      if (std::strcmp(name, ".") != 0 && std::strcmp(name, "..") != 0 && !visit(name)) return false;
      at += entry->d_reclen;
    }
  }
  return size == 0;
}

/// Removes a file, or a directory of links.
void discard(const Path& path) {
  const KeptErrno kept;
  if (::syscall(SYS_unlinkat, AT_FDCWD, path.c_str(), 0) == 0 || errno == ENOENT) return;
  const File directory(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  for_each_name(directory, [&](const char* name) {
    return ::syscall(SYS_unlinkat, directory.get(), name, 0) == 0;
  });
  ::syscall(SYS_unlinkat, AT_FDCWD, path.c_str(), AT_REMOVEDIR);
}

/// The holes of a sparse file stay holes, since a database such as LMDB may have a terabyte of
/// them.
bool copy_contents(const File& from, const File& to, off_t size) {
  for (off_t at = 0; (at = ::lseek(from.get(), at, SEEK_DATA)) >= 0;) {
    const off_t end = ::lseek(from.get(), at, SEEK_HOLE);
    if (::lseek(to.get(), at, SEEK_SET) < 0 || ::sendfile(to.get(), from.get(), &at, end - at) <= 0)
      return false;
  }
  return errno == ENXIO && ::ftruncate(to.get(), size) == 0;
}

bool copy_file(const Path& original, const struct stat& status, const Path& copy, Change change) {
  const File from(original, O_RDONLY);
  const File to(copy, O_WRONLY | O_CREAT | O_EXCL);
  if (change != Change::overwrite && status.st_size > 0 && has_changed(status))
    note_change(original);
  const timespec times[] = {status.st_atim, status.st_mtim};
  return from && to && (change == Change::overwrite || copy_contents(from, to, status.st_size)) &&
         ::fchmod(to.get(), status.st_mode & 07777) == 0 && ::futimens(to.get(), times) == 0;
}

/// A link to a neighbour, such as an environment's `lib64`, must lead to the neighbour in the copy.
bool link_entries(const Path& original, const Path& copy) {
  if (::syscall(SYS_mkdirat, AT_FDCWD, copy.c_str(), 0777) != 0) return false;
  const File from(original, O_RDONLY | O_DIRECTORY);
  const File to(copy, O_RDONLY | O_DIRECTORY);
  Path target;
  return from && to && for_each_name(from, [&](const char* name) {
           if (!read_link(from.get(), name, target) || *target.c_str() == '/' ||
               std::strstr(target.c_str(), "..") != nullptr) {
             target.cut(0);
             (target += original.c_str()) /= name;
           }
           return ::syscall(SYS_symlinkat, target.c_str(), to.get(), name) == 0;
         });
}

/// Only an exchange puts a directory in the place of a link at once, and NFS has none.
bool move_over(const Path& copy, const Path& link) {
  const auto rename = [&](unsigned flags) {
    return ::syscall(SYS_renameat2, AT_FDCWD, copy.c_str(), AT_FDCWD, link.c_str(), flags) == 0;
  };
  return rename(0) || rename(RENAME_EXCHANGE) ||
         (errno != EXDEV && ::syscall(SYS_unlinkat, AT_FDCWD, link.c_str(), 0) == 0 && rename(0));
}

/// Several ranks may write at once, so only the first of them replaces the link.
bool replace_link(const Path& link, Change change) {
  const File lock(beside_library("lock"), O_RDWR | O_CREAT);
  while (::flock(lock.get(), LOCK_EX) != 0 && errno == EINTR) continue;
  bool is_replaced = true;
  Path original;
  struct stat status {};
  if (read_link(AT_FDCWD, link.c_str(), original) && is_shared_target(original)) {
    char name[32];
    std::snprintf(name, sizeof name, "copy-%ld", ::syscall(SYS_gettid));
    const Path copy = beside_library(name);
    discard(copy);
    is_replaced = read_status(AT_FDCWD, original.c_str(), status) &&
                  (S_ISDIR(status.st_mode) ? link_entries(original, copy)
                                           : copy_file(original, status, copy, change)) &&
                  move_over(copy, link);
    discard(copy);
  }
  const KeptErrno kept;
  ::flock(lock.get(), LOCK_UN);  // A process that was forked meanwhile has the file open too.
  return is_replaced;
}

void mark_as_used(int directory, const char* link) {
  struct stat status {};
  if (!read_status(directory, link, status, AT_SYMLINK_NOFOLLOW) ||
      status.st_mtime == system::kTimeOfUsedLink)
    return;
  const timespec times[] = {{0, UTIME_OMIT}, {system::kTimeOfUsedLink, 0}};
  ::syscall(SYS_utimensat, directory, link, times, AT_SYMLINK_NOFOLLOW);
}

/// Resolves a path into `resolved` as the kernel does, but calls `visit` with each shared link in
/// place of following it. Returns false as soon as `visit` does.
bool walk(int directory, const char* path, bool follows_last, Path& resolved, auto visit) {
  constexpr int kMostLinks = 40;
  if (*path != '/') resolved = path_of(directory);
  if (resolved.size() == 1) resolved.cut(0);
  Path rest(path);
  Path target;
  int links = 0;
  for (const char* name = rest.c_str(); *(name += std::strspn(name, "/")) != '\0';) {
    const std::size_t size = std::strcspn(name, "/");
    const bool is_dots = size <= 2 && std::strspn(name, ".") == size;
    if (!is_dots) (resolved += "/").append(name, size);
    if (is_dots && size == 2) resolved.remove_last_name();
    name += size;
    if (is_dots || (*name == '\0' && !follows_last) ||
        !read_link(AT_FDCWD, resolved.c_str(), target))
      continue;
    if (is_shared_target(target)) {
      if (!visit(resolved)) return false;
    } else if (++links <= kMostLinks) {
      *target.c_str() == '/' ? resolved.cut(0) : resolved.remove_last_name();
      rest = target += name;
      name = rest.c_str();
    }
  }
  return true;
}

/// This is apart from `note_read`, so that most reads do not need the stack for its paths.
[[gnu::noinline]] void note_indirect_read(int directory, const char* path, bool is_changed) {
  Path resolved;
  bool is_linked = false;
  walk(directory, path, true, resolved, [&](const Path& /*link*/) { return is_linked = true; });
  if (is_shared_link(AT_FDCWD, resolved.c_str())) mark_as_used(AT_FDCWD, resolved.c_str());
  const bool starts_in_link =
      directory != AT_FDCWD && *path != '/' && !place_in_clone(directory).empty();
  if (is_changed && (is_linked || starts_in_link)) note_change(resolved);
}

Path find_program(const char* name) {
  const char* list = std::strchr(name, '/') == nullptr ? std::getenv("PATH") : nullptr;
  while (list != nullptr && *list != '\0') {
    const std::size_t size = std::strcspn(list, ":");
    Path program;
    program.append(list, size) /= name;
    if (::syscall(SYS_faccessat, AT_FDCWD, program.c_str(), X_OK) == 0) return program;
    list += size + std::strspn(list + size, ":");
  }
  return Path(name);
}

}  // namespace

const char* library_path() {
  static const char* path = nullptr;
  if (Dl_info library; path == nullptr && ::dladdr(&path, &library) != 0) path = library.dli_fname;
  return path;
}

bool is_shared_link(int directory, const char* path) {
  const KeptErrno kept;
  Path target;
  return read_link(directory, path, target) && is_shared_target(target);
}

bool note_read(int directory, const char* path) {
  const KeptErrno kept;
  struct stat status {};
  if (!read_status(directory, path, status, AT_SYMLINK_NOFOLLOW)) return false;
  const bool is_link = S_ISLNK(status.st_mode);
  const bool is_shared = is_link && is_shared_link(directory, path);
  if (is_shared) mark_as_used(directory, path);
  const bool is_changed = (!is_link || read_status(directory, path, status)) && has_changed(status);
  // A final slash makes the kernel follow the last link.
  const bool may_end_in_link = !is_shared && (is_link || path[std::strlen(path) - 1] == '/');
  if (is_changed || may_end_in_link) note_indirect_read(directory, path, is_changed);
  return is_shared;
}

void note_program(const char* program, bool searches_path) {
  const KeptErrno kept;
  // This static program only lists the libraries, for Python's `ctypes`.
  if (program == nullptr || std::strstr(program, "ldconfig") != nullptr) return;
  const File file(searches_path ? find_program(program) : Path(program), O_RDONLY | O_NONBLOCK);
  char head[system::kProgramHeadBytes];
  const long size = ::syscall(SYS_pread64, file.get(), head, sizeof head, 0L);
  if (size > 0 && system::bypasses_library(head, size))
    const File created(beside_library(system::kBypassedFile), O_WRONLY | O_CREAT);
}

CanonicalPath canonical_path(int directory, const char* path) {
  const KeptErrno kept;
  CanonicalPath result;
  walk(directory, path, true, result.path, [](const Path& /*link*/) { return true; });
  if (result.path.empty()) result.path += "/";
  struct stat real {};
  struct stat found {};
  result.has_left_clone = read_status(directory, path, real) &&
                          !(read_status(AT_FDCWD, result.path.c_str(), found) &&
                            found.st_dev == real.st_dev && found.st_ino == real.st_ino);
  if (result.has_left_clone) result.path = path_of(File(Path(path), O_PATH, directory).get());
  return result;
}

Path place_in_clone(int directory) {
  const KeptErrno kept;
  Path place;
  const File list(beside_library(system::kLinkedDirectoriesFile), O_RDONLY);
  const off_t size = ::lseek(list.get(), 0, SEEK_END);
  void* const text = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, list.get(), 0);
  if (text == MAP_FAILED) return place;
  const Path opened = path_of(directory);
  const char* next = static_cast<const char*>(text);
  // Another process may be halfway through appending an entry.
  const auto take = [&, end = next + size]() -> const char* {
    const auto* last = static_cast<const char*>(std::memchr(next, '\0', end - next));
    if (last == nullptr) return nullptr;
    const char* path = next;
    next = last + 1;
    return path;
  };
  while (const char* original = take()) {
    const char* link = take();
    const char* rest = rest_after(original, opened.c_str());
    if (link == nullptr || rest == nullptr) continue;
    place.cut(0);
    (place += link) += rest;
  }
  ::munmap(text, size);
  return place;
}

void note_place(int opened, int directory, const char* link) {
  const KeptErrno kept;
  struct stat status {};
  if (!read_status(opened, "", status, AT_EMPTY_PATH) || !S_ISDIR(status.st_mode)) return;
  Path place;
  walk(directory, link, false, place, [](const Path& /*link*/) { return true; });
  if (std::strcmp(place_in_clone(opened).c_str(), place.c_str()) == 0) return;
  const Path original = path_of(opened);
  const File list(beside_library(system::kLinkedDirectoriesFile), O_WRONLY | O_APPEND);
  const iovec entry[] = {{const_cast<char*>(original.c_str()), original.size() + 1},
                         {const_cast<char*>(place.c_str()), place.size() + 1}};
  ::syscall(SYS_writev, list.get(), entry, 2);
}

PrivatePath::PrivatePath(int directory, const char* path, Change change) : given_(path) {
  if (path == nullptr || *path == '\0') return;
  KeptErrno kept;
  if (directory != AT_FDCWD && *path != '/') moved_ = place_in_clone(directory);
  if (!moved_.empty()) moved_ /= path;
  // The call fails by itself then, and `makedirs` need not cost the copy of a large directory.
  struct stat status {};
  if (change == Change::create && read_status(directory, c_str(), status, AT_SYMLINK_NOFOLLOW))
    return;
  // A program that may not update a file often goes on to read it, as SQLite does, and needs no
  // copy.
  const auto may_update = [&] {
    return ::syscall(SYS_faccessat, directory, c_str(), W_OK) == 0 ||
           (errno != EACCES && errno != EROFS);
  };
  Path resolved;
  is_private_ = walk(directory, c_str(), change != Change::entry, resolved, [&](const Path& link) {
    return (change != Change::update || may_update()) && replace_link(link, change);
  });
  if (!is_private_) kept.value = errno;
}

}  // namespace runbench::copy_on_write
// NOLINTEND(*-avoid-c-arrays)
