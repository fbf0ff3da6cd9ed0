// The library that `ab` and `bisect` preload into jobs whose clone has links to the user's data. It
// stands in for each function of glibc that changes a file by its path, or that reveals a link.
#include <alloca.h>
#include <dirent.h>
#include <dlfcn.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <type_traits>

#include "files.hpp"
#include "links.hpp"
#include "programs.hpp"
#include "servers.hpp"
#include "system/clone_links.hpp"

namespace runbench::copy_on_write {
namespace {

/// Returns the function that the hook stands in for.
template <auto kHook>
auto next_function(const char* name) {
  static void* function = nullptr;
  if (function == nullptr) function = ::dlsym(RTLD_NEXT, name);
  return reinterpret_cast<decltype(kHook)>(function);
}

/// Returns the value with which a function of that result type reports an error.
template <class Result>
Result failure() {
  if constexpr (std::is_pointer_v<Result>)
    return nullptr;
  else
    return -1;
}

/// Calls `call` with the path once that is private.
auto change(int directory, const char* path, Change kind, auto call) {
  const PrivatePath own(directory, path, kind);
  return own ? call(own.c_str()) : failure<decltype(call(path))>();
}

Change change_for(int at_flags) {
  return (at_flags & AT_SYMLINK_NOFOLLOW) != 0 ? Change::entry : Change::contents;
}

/// `call` gets the path and the flags.
auto open_file(int directory, const char* path, int flags, auto call) {
  if ((flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)) == 0) {
    if (!note_read(directory, path)) return call(path, flags);
    const auto opened = call(path, flags & ~O_NOFOLLOW);
    if constexpr (!std::is_pointer_v<decltype(opened)>) note_place(opened, directory, path);
    return opened;
  }
  const Change kind = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL) ? Change::create
                      : (flags & O_TRUNC) != 0                           ? Change::overwrite
                                                                         : Change::update;
  note_if_pipe(directory, path);
  return change(directory, path, kind, [&](const char* own) { return call(own, flags); });
}

FILE* open_stream(const char* path, const char* mode, auto call) {
  const auto has = [&](char letter) {
    return std::memchr(mode, letter, std::strcspn(mode, ",")) != nullptr;
  };
  const int flags = (has('w') ? O_TRUNC : 0) | (has('x') ? O_CREAT | O_EXCL : 0) |
                    (has('a') || has('+') ? O_RDWR : 0);
  return open_file(AT_FDCWD, path, flags,
                   [&](const char* own, int /*flags*/) { return call(own); });
}

bool takes_mode(int flags) { return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; }

/// The old `__lxstat` functions cannot be looked up in a new glibc, so this asks the kernel.
int status_at(int directory, const char* path, struct stat* status, int flags) {
  long result = ::syscall(SYS_newfstatat, directory, path, status, flags);
  if (result == 0 && S_ISLNK(status->st_mode) && is_shared_link(directory, path))
    result = ::syscall(SYS_newfstatat, directory, path, status, flags & ~AT_SYMLINK_NOFOLLOW);
  return static_cast<int>(result);
}

/// jemalloc reads a link while it starts, and `dlsym` may allocate, so this asks the kernel too.
ssize_t link_target(int directory, const char* path, char* target, std::size_t size) {
  if (is_shared_link(directory, path)) {
    errno = EINVAL;
    return -1;
  }
  return ::syscall(SYS_readlinkat, directory, path, target, size);
}

char* real_path(const char* path, char* result) {
  struct stat status {};
  if (status_at(AT_FDCWD, path, &status, 0) != 0) return nullptr;
  const Path resolved = canonical_path(path);
  if (status_at(AT_FDCWD, resolved.c_str(), &status, 0) != 0) return nullptr;
  if (result == nullptr) return ::strdup(resolved.c_str());
  return static_cast<char*>(std::memcpy(result, resolved.c_str(), resolved.size() + 1));
}

/// A caller asks for the status of an entry whose type is unknown.
dirent* without_link_type(dirent* entry) {
  if (entry != nullptr && entry->d_type == DT_LNK) entry->d_type = DT_UNKNOWN;
  return entry;
}

/// A child of `posix_spawn` gets its parent's working directory in this variable.
constexpr const char* kSpawnedFrom = "RUNBENCH_SPAWNED_FROM=";

/// `posix_spawn` may have entered a linked directory for its child, where no hook sees it. A hook
/// for that action would make programs believe that an old glibc has it, so the child moves itself.
[[gnu::constructor]] void return_to_clone() {
  for (Strings variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    if (!starts_with(*variable, kSpawnedFrom)) continue;
    char* parents = *variable + std::strlen(kSpawnedFrom);
    const bool has_moved = *parents != '\0' && std::strcmp(parents, path_of(AT_FDCWD).c_str()) != 0;
    *parents = '\0';
    const Path place = has_moved ? place_in_clone(AT_FDCWD) : Path();
    if (!place.empty() && ::chdir(place.c_str()) != 0) ::_exit(126);
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses, *-identifier-naming, *-reserved-identifier)

// A hook has a name of its own in C++, so that it need not match the declaration of every glibc.
#define HOOK(Result, name, ...)                                                  \
  [[gnu::visibility("default")]] Result hook_##name(__VA_ARGS__) __asm__(#name); \
  Result hook_##name(__VA_ARGS__)
#define NEXT(name) next_function<hook_##name>(#name)

// Defines a hook that passes its arguments on, with `own` in place of its parameter `path`.
#define UNPACK(...) __VA_ARGS__
#define CHANGE(Result, name, parameters, directory, kind, arguments)                       \
  HOOK(Result, name, UNPACK parameters) {                                                  \
    return change(directory, path, kind,                                                   \
                  [&]([[maybe_unused]] const char* own) { return NEXT(name) arguments; }); \
  }

#define READ_MODE(flags)                                            \
  va_list rest;                                                     \
  va_start(rest, flags);                                            \
  const mode_t mode = takes_mode(flags) ? va_arg(rest, mode_t) : 0; \
  va_end(rest)

using Text = const char*;
using enum Change;

// These functions also exist with the suffix 64. A fortified program calls those that end in `_2`.
#define LARGE_FILE_HOOKS(bits)                                                                     \
  HOOK(int, open##bits, Text path, int flags, ...) {                                               \
    READ_MODE(flags);                                                                              \
    return open_file(AT_FDCWD, path, flags,                                                        \
                     [&](Text own, int how) { return NEXT(open##bits)(own, how, mode); });         \
  }                                                                                                \
  HOOK(int, openat##bits, int at, Text path, int flags, ...) {                                     \
    READ_MODE(flags);                                                                              \
    return open_file(at, path, flags,                                                              \
                     [&](Text own, int how) { return NEXT(openat##bits)(at, own, how, mode); });   \
  }                                                                                                \
  HOOK(int, __open##bits##_2, Text path, int flags) { return hook_open##bits(path, flags, 0); }    \
  HOOK(int, __openat##bits##_2, int at, Text path, int flags) {                                    \
    return hook_openat##bits(at, path, flags, 0);                                                  \
  }                                                                                                \
  HOOK(FILE*, fopen##bits, Text path, Text mode) {                                                 \
    return open_stream(path, mode, [&](Text own) { return NEXT(fopen##bits)(own, mode); });        \
  }                                                                                                \
  HOOK(FILE*, freopen##bits, Text path, Text mode, FILE* old) {                                    \
    return open_stream(path, mode, [&](Text own) { return NEXT(freopen##bits)(own, mode, old); }); \
  }                                                                                                \
  CHANGE(int, creat##bits, (Text path, mode_t mode), AT_FDCWD, overwrite, (own, mode))             \
  CHANGE(int, truncate##bits, (Text path, off_t size), AT_FDCWD, contents, (own, size))            \
  CHANGE(int, mkstemp##bits, (char* path), AT_FDCWD, entry, (path))                                \
  CHANGE(int, mkostemp##bits, (char* path, int flags), AT_FDCWD, entry, (path, flags))             \
  CHANGE(int, mkstemps##bits, (char* path, int tail), AT_FDCWD, entry, (path, tail))               \
  CHANGE(int, mkostemps##bits, (char* path, int tail, int flags), AT_FDCWD, entry,                 \
         (path, tail, flags))                                                                      \
  HOOK(int, lstat##bits, Text path, struct stat* status) {                                         \
    return status_at(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);                                 \
  }                                                                                                \
  HOOK(int, __lxstat##bits, int /*version*/, Text path, struct stat* status) {                     \
    return status_at(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);                                 \
  }                                                                                                \
  HOOK(int, fstatat##bits, int at, Text path, struct stat* status, int flags) {                    \
    return status_at(at, path, status, flags);                                                     \
  }                                                                                                \
  HOOK(int, __fxstatat##bits, int /*version*/, int at, Text path, struct stat* status,             \
       int flags) {                                                                                \
    return status_at(at, path, status, flags);                                                     \
  }                                                                                                \
  HOOK(dirent*, readdir##bits, DIR* stream) {                                                      \
    return without_link_type(NEXT(readdir##bits)(stream));                                         \
  }

LARGE_FILE_HOOKS()
LARGE_FILE_HOOKS(64)

// These functions add, remove and rename entries.
CHANGE(int, mkdir, (Text path, mode_t mode), AT_FDCWD, create, (own, mode))
CHANGE(int, mkdirat, (int at, Text path, mode_t mode), at, create, (at, own, mode))
CHANGE(char*, mkdtemp, (char* path), AT_FDCWD, entry, (path))
CHANGE(int, mkfifo, (Text path, mode_t mode), AT_FDCWD, create, (own, mode))
CHANGE(int, mkfifoat, (int at, Text path, mode_t mode), at, create, (at, own, mode))
CHANGE(int, symlink, (Text target, Text path), AT_FDCWD, create, (target, own))
CHANGE(int, symlinkat, (Text target, int at, Text path), at, create, (target, at, own))
CHANGE(int, remove, (Text path), AT_FDCWD, entry, (own))
CHANGE(int, rmdir, (Text path), AT_FDCWD, contents, (own))
CHANGE(int, unlink, (Text path), AT_FDCWD, entry, (own))
CHANGE(int, unlinkat, (int at, Text path, int flags), at, flags == AT_REMOVEDIR ? contents : entry,
       (at, own, flags))

HOOK(int, renameat, int from_at, Text from, int to_at, Text to) {
  return change(from_at, from, entry, [&](Text own) {
    return change(to_at, to, replace,
                  [&](Text own_to) { return NEXT(renameat)(from_at, own, to_at, own_to); });
  });
}
// A program may look for `renameat2` and `statx` at run time, and find these hooks although its C
// library is too old to have the functions. So both ask the kernel.
HOOK(int, renameat2, int from_at, Text from, int to_at, Text to, unsigned flags) {
  return change(from_at, from, entry, [&](Text own) {
    return change(to_at, to, replace, [&](Text own_to) {
      return static_cast<int>(::syscall(SYS_renameat2, from_at, own, to_at, own_to, flags));
    });
  });
}
HOOK(int, rename, Text from, Text to) { return hook_renameat(AT_FDCWD, from, AT_FDCWD, to); }

// A hard link to the user's file would let the job write to it.
HOOK(int, linkat, int from_at, Text from, int to_at, Text to, int flags) {
  return change(from_at, from, (flags & AT_SYMLINK_FOLLOW) != 0 ? contents : entry, [&](Text own) {
    return change(to_at, to, create,
                  [&](Text own_to) { return NEXT(linkat)(from_at, own, to_at, own_to, flags); });
  });
}
HOOK(int, link, Text from, Text to) { return hook_linkat(AT_FDCWD, from, AT_FDCWD, to, 0); }

// These functions change attributes.
CHANGE(int, chmod, (Text path, mode_t mode), AT_FDCWD, contents, (own, mode))
CHANGE(int, lchmod, (Text path, mode_t mode), AT_FDCWD, contents, (own, mode))
CHANGE(int, fchmodat, (int at, Text path, mode_t mode, int flags), at, contents,
       (at, own, mode, flags))
CHANGE(int, chown, (Text path, uid_t user, gid_t group), AT_FDCWD, contents, (own, user, group))
CHANGE(int, lchown, (Text path, uid_t user, gid_t group), AT_FDCWD, entry, (own, user, group))
CHANGE(int, fchownat, (int at, Text path, uid_t user, gid_t group, int flags), at,
       change_for(flags), (at, own, user, group, flags))
CHANGE(int, utime, (Text path, const void* times), AT_FDCWD, contents, (own, times))
CHANGE(int, utimes, (Text path, const void* times), AT_FDCWD, contents, (own, times))
CHANGE(int, lutimes, (Text path, const void* times), AT_FDCWD, entry, (own, times))
CHANGE(int, utimensat, (int at, Text path, const void* times, int flags), at, change_for(flags),
       (at, own, times, flags))
CHANGE(int, setxattr, (Text path, Text name, const void* value, std::size_t size, int flags),
       AT_FDCWD, contents, (own, name, value, size, flags))
CHANGE(int, removexattr, (Text path, Text name), AT_FDCWD, contents, (own, name))

// The working directory stays in the clone, so that relative paths and `getcwd` do.
CHANGE(int, chdir, (Text path), AT_FDCWD, contents, (own))
HOOK(int, fchdir, int directory) {
  const Path place = place_in_clone(directory);
  return place.empty() ? NEXT(fchdir)(directory) : hook_chdir(place.c_str());
}

// Shared links look like what they lead to. Otherwise SQLite and `Path.resolve` would go on to use
// the user's own path, and `find` and `os.walk` would pass over the data.
HOOK(int, statx, int at, Text path, int flags, unsigned mask, struct statx* status) {
  long result = ::syscall(SYS_statx, at, path, flags, mask, status);
  if (result == 0 && S_ISLNK(status->stx_mode) && is_shared_link(at, path))
    result = ::syscall(SYS_statx, at, path, flags & ~AT_SYMLINK_NOFOLLOW, mask, status);
  return static_cast<int>(result);
}
HOOK(ssize_t, readlink, Text path, char* target, std::size_t size) {
  return link_target(AT_FDCWD, path, target, size);
}
HOOK(ssize_t, readlinkat, int at, Text path, char* target, std::size_t size) {
  return link_target(at, path, target, size);
}
HOOK(ssize_t, __readlink_chk, Text path, char* target, std::size_t size, std::size_t room) {
  return link_target(AT_FDCWD, path, target, size < room ? size : room);
}
HOOK(ssize_t, __readlinkat_chk, int at, Text path, char* target, std::size_t size,
     std::size_t room) {
  return link_target(at, path, target, size < room ? size : room);
}
HOOK(char*, realpath, Text path, char* result) { return real_path(path, result); }
HOOK(char*, canonicalize_file_name, Text path) { return real_path(path, nullptr); }
HOOK(char*, __realpath_chk, Text path, char* result, std::size_t room) {
  return room < PATH_MAX ? NEXT(__realpath_chk)(path, result, room) : real_path(path, result);
}
HOOK(DIR*, opendir, Text path) {
  note_read(AT_FDCWD, path);
  return NEXT(opendir)(path);
}

HOOK(int, connect, int socket, const sockaddr* address, socklen_t size) {
  const int result = NEXT(connect)(socket, address, size);
  if (result == 0 || errno == EINPROGRESS) note_connection(socket, address);
  return result;
}

HOOK(int, listen, int socket, int backlog) {
  const int result = NEXT(listen)(socket, backlog);
  if (result == 0) note_listener(socket);
  return result;
}

// These functions start programs.
HOOK(int, execve, Text program, Strings argv, Strings environment) {
  return execute(program, argv, environment,
                 [&](Strings words, Strings own) { return NEXT(execve)(program, words, own); });
}
HOOK(int, execvpe, Text program, Strings argv, Strings environment) {
  return execute(find_program(program).c_str(), argv, environment,
                 [&](Strings words, Strings own) { return NEXT(execvpe)(program, words, own); });
}
HOOK(int, execv, Text program, Strings argv) { return hook_execve(program, argv, environ); }
HOOK(int, execvp, Text program, Strings argv) { return hook_execvpe(program, argv, environ); }

#define SPAWN_HOOK(name, path)                                                                   \
  HOOK(int, name, pid_t* child, Text program, const void* actions, const void* settings,         \
       Strings argv, Strings environment) {                                                      \
    const auto spawner = [&](Text first) {                                                       \
      return [=](Strings words, Strings own) {                                                   \
        return NEXT(name)(child, first, actions, settings, words, own);                          \
      };                                                                                         \
    };                                                                                           \
    return with_item(environment, kSpawnedFrom, path_of(AT_FDCWD).c_str(), [&](Strings marked) { \
      return spawn(path, argv, marked, spawner(program), spawner(system::kShell));               \
    });                                                                                          \
  }
SPAWN_HOOK(posix_spawn, program)
SPAWN_HOOK(posix_spawnp, find_program(program).c_str())

// These functions start a shell with the process's environment, and call no hook for that.
HOOK(int, system, Text command) {
  restore_library_variables();
  return NEXT(system)(command);
}
HOOK(FILE*, popen, Text command, Text mode) {
  restore_library_variables();
  return NEXT(popen)(command, mode);
}

// glibc's own `execl` and its kind would call none of the hooks above.
#define LIST_HOOK(name, with_array, environment)                                            \
  HOOK(int, name, Text program, char* first, ...) {                                         \
    va_list rest;                                                                           \
    va_start(rest, first);                                                                  \
    std::size_t count = 1;                                                                  \
    for (Text word = first; word != nullptr; word = va_arg(rest, Text)) ++count;            \
    const Strings own = environment;                                                        \
    va_end(rest);                                                                           \
    auto** argv = static_cast<char**>(alloca(count * sizeof(char*)));                       \
    va_start(rest, first);                                                                  \
    for (std::size_t i = 0; i < count; ++i) argv[i] = i == 0 ? first : va_arg(rest, char*); \
    va_end(rest);                                                                           \
    return hook_##with_array(program, argv, own);                                           \
  }
LIST_HOOK(execl, execve, environ)
LIST_HOOK(execlp, execvpe, environ)
LIST_HOOK(execle, execve, va_arg(rest, Strings))

HOOK(int, posix_spawn_file_actions_addopen, void* actions, int descriptor, Text path, int flags,
     mode_t mode) {
  const int error = open_file(AT_FDCWD, path, flags, [&](Text own, int how) {
    return NEXT(posix_spawn_file_actions_addopen)(actions, descriptor, own, how, mode);
  });
  return error < 0 ? errno : error;
}

// A program with AddressSanitizer would refuse to start after a preloaded library.
HOOK(Text, __asan_default_options, void) { return "verify_asan_link_order=0"; }

// NOLINTEND(bugprone-macro-parentheses, *-identifier-naming, *-reserved-identifier)

}  // namespace runbench::copy_on_write
