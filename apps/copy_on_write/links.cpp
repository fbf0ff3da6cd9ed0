#include "links.hpp"

#include <linux/fs.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "confinement.hpp"
#include "files.hpp"
#include "servers.hpp"
#include "system/clone_links.hpp"

// NOLINTBEGIN(*-avoid-c-arrays): std::array may need libstdc++.
namespace runbench::copy_on_write {
namespace {

bool is_shared_target(const Path& target) {
  return rest_after(system::kSharedLinkPrefix, target.c_str()) != nullptr;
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
  append_to_list(system::kChangedDataFile, path_of(File(path, O_PATH).get()).c_str());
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

bool replace_with_copy(const Path& link, const Path& original, const Path& copy, Change change) {
  discard(copy);
  struct stat status {};
  const bool is_replaced = read_status(AT_FDCWD, original.c_str(), status) &&
                           (S_ISDIR(status.st_mode) ? link_entries(original, copy)
                                                    : copy_file(original, status, copy, change)) &&
                           move_over(copy, link);
  discard(copy);
  return is_replaced;
}

/// Several ranks may write at once, so only the first of them replaces the link. The copy is made
/// where no rank lists it, unless a container has the link on another mount. It is apart from its
/// caller, so that most writes do not need the stack for its paths.
[[gnu::noinline]] bool replace_link(const Path& link, Change change) {
  const File lock(beside_library("lock"), O_RDWR | O_CREAT);
  while (::flock(lock.get(), LOCK_EX) != 0 && errno == EINTR) continue;
  Path numbered(".runbench-copy-");
  const char* name = numbered.append_number(::syscall(SYS_gettid)).c_str();
  Path original;
  const bool is_replaced =
      !read_link(AT_FDCWD, link.c_str(), original) || !is_shared_target(original) ||
      replace_with_copy(link, original, beside_library(name), change) ||
      (errno == EXDEV && replace_with_copy(link, original, beside(link.c_str(), name), change));
  const KeptErrno kept;
  ::flock(lock.get(), LOCK_UN);  // A process that was forked meanwhile has the file open too.
  return is_replaced;
}

/// It does nothing to a link of the user's or of a job.
void mark_as_used(int directory, const char* link) {
  struct stat status {};
  if (Path target; !read_link(directory, link, target) || !is_shared_target(target) ||
                   !read_status(directory, link, status, AT_SYMLINK_NOFOLLOW) ||
                   status.st_mtime == system::kTimeOfUsedLink)
    return;
  const timespec times[] = {{0, UTIME_OMIT}, {system::kTimeOfUsedLink, 0}};
  ::syscall(SYS_utimensat, directory, link, times, AT_SYMLINK_NOFOLLOW);
}

/// Returns whether a link's target may be outside a directory. `inside` is the link's path below
/// it.
bool may_leave(const char* inside, const Path& target) {
  int depth = -1;
  for (; (inside = std::strchr(inside, '/')) != nullptr; ++inside) ++depth;
  for (const char* up = target.c_str(); (up = std::strstr(up, "..")) != nullptr; up += 2) --depth;
  return *target.c_str() == '/' || depth < 0;
}

/// Applies one name of a path to `place`. Returns false for `.` and `..`.
bool enter(Path& place, const char* name, std::size_t size) {
  const bool is_dots = size <= 2 && std::strspn(name, ".") == size;
  if (!is_dots) (place += "/").append(name, size);
  if (is_dots && size == 2) place.remove_last_name();
  return !is_dots;
}

/// Resolves a path into `resolved` as the kernel does, but calls `visit` with each shared link in
/// place of following it. A link of the user's that leads out of a linked directory counts as one.
/// Returns false as soon as `visit` does.
bool walk(int directory, const char* path, bool follows_last, Path& resolved, auto visit) {
  constexpr int kMostLinks = 40;
  if (*path != '/') resolved = path_of(directory);
  if (resolved.size() == 1) resolved.cut(0);
  Path rest(path);
  Path target;
  int links = 0;
  std::size_t linked = 0;  // The length of the part of `resolved` that ends in a shared link.
  for (const char* name = rest.c_str(); *(name += std::strspn(name, "/")) != '\0';) {
    const std::size_t size = std::strcspn(name, "/");
    const bool is_dots = !enter(resolved, name, size);
    if (resolved.size() < linked) linked = 0;
    name += size;
    if (is_dots || (*name == '\0' && !follows_last) ||
        !read_link(AT_FDCWD, resolved.c_str(), target))
      continue;
    if (is_shared_target(target) || (linked != 0 && may_leave(resolved.c_str() + linked, target))) {
      if (!visit(resolved)) return false;
      linked = read_link(AT_FDCWD, resolved.c_str(), target) ? resolved.size() : 0;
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
  mark_as_used(AT_FDCWD, resolved.c_str());
  const bool starts_in_link =
      directory != AT_FDCWD && *path != '/' && !place_in_clone(directory).empty();
  if (is_changed && (is_linked || starts_in_link)) note_change(resolved);
}

/// This too is apart from its caller, for the sake of the stack.
[[gnu::noinline]] bool leaves_linked_directory(int directory, const char* link) {
  Path place;
  walk(directory, link, false, place, [](const Path& /*link*/) { return true; });
  Path resolved;
  return !walk(directory, link, true, resolved,
               [&](const Path& each) { return std::strcmp(each.c_str(), place.c_str()) != 0; });
}

}  // namespace

bool is_shared_link(int directory, const char* path) {
  const KeptErrno kept;
  Path target;
  return read_link(directory, path, target) &&
         (is_shared_target(target) ||
          (may_leave("/", target) && leaves_linked_directory(directory, path)));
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

Path canonical_path(const char* path) {
  const KeptErrno kept;
  Path resolved;
  walk(AT_FDCWD, path, true, resolved, [](const Path& /*link*/) { return true; });
  if (resolved.empty()) resolved += "/";
  return resolved;
}

Path place_in_clone(int directory) {
  const KeptErrno kept;
  Path place;
  PathList list(system::kLinkedDirectoriesFile);
  const Path opened = path_of(directory);
  while (const char* original = list.next()) {
    const char* link = list.next();
    const char* rest = rest_after(original, opened.c_str());
    if (link == nullptr || rest == nullptr) continue;
    place.cut(0);
    (place += link) += rest;
  }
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
           (errno != EACCES && (errno != EROFS || has_read_only_mounts()));
  };
  Path resolved;
  const bool follows_last = change != Change::entry && change != Change::replace;
  is_private_ = walk(directory, c_str(), follows_last, resolved, [&](const Path& link) {
    return (change != Change::update || may_update()) && replace_link(link, change);
  });
  if (!is_private_) kept.value = errno;
  if (change != Change::entry && change != Change::contents)
    note_if_outside(resolved, change == Change::create);
}

}  // namespace runbench::copy_on_write
// NOLINTEND(*-avoid-c-arrays)
