#include "programs.hpp"

#include <linux/fs.h>
#include <sched.h>
#include <sys/statfs.h>
#include <sys/wait.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>

#include "files.hpp"
#include "links.hpp"
#include "system/clone_links.hpp"

// NOLINTBEGIN(*-avoid-c-arrays): std::array may need libstdc++.
namespace runbench::copy_on_write {
namespace {

/// A set-user-ID program has no effect in a user namespace, and ssh rejects its own settings there.
/// Container engines need such programs, and so may a job that `uv run` or `pixi` starts.
bool may_need_privileges(const File& program, char* const* argv) {
  char text[32];
  std::snprintf(text, sizeof text, "/proc/self/fd/%d", program.get());
  Path real;
  struct stat status {};
  if (!read_link(AT_FDCWD, text, real) || !read_status(program.get(), "", status, AT_EMPTY_PATH) ||
      (status.st_mode & (S_ISUID | S_ISGID)) != 0)
    return true;
  const char* name = std::strrchr(real.c_str(), '/') + 1;
  std::snprintf(text, sizeof text, " %.*s ", static_cast<int>(std::strcspn(name, "-.")), name);
  for (; std::strcmp(name, "uv") == 0 && *argv != nullptr; ++argv) {
    if (std::strcmp(*argv, "run") == 0) return true;
  }
  return std::strstr(
             " apptainer buildah crun ctr docker enroot nerdctl pixi podman runc singularity"
             " runbench snap uvx ",
             text) != nullptr;
}

bool write_text(const char* file, const char* text) {
  return ::syscall(SYS_write, File(Path(file), O_WRONLY).get(), text, std::strlen(text)) > 0;
}

bool keep_id(const char* map, unsigned id) {
  char line[32];
  std::snprintf(line, sizeof line, "%u %u 1", id, id);
  return write_text(map, line);
}

/// Before glibc 2.37, the header that declares `mount` conflicts with <linux/fs.h>.
bool change_mount(const char* source, const char* target, unsigned long flags) {
  return ::syscall(SYS_mount, source, target, nullptr, flags, nullptr) == 0;
}

/// The kernel does not let a user clear the flags that a mount has already.
bool make_read_only(const char* path) {
  struct statfs disk {};
  if (::statfs(path, &disk) != 0) return false;
  const unsigned long kept = disk.f_flags & (MS_NOSUID | MS_NODEV | MS_NOEXEC);
  return change_mount(path, path, MS_BIND | MS_REC) &&
         change_mount(nullptr, path, MS_BIND | MS_REMOUNT | MS_RDONLY | kept);
}

/// root gets no user namespace, in which it could not use the files of other users. A read-only
/// list of paths is the sign by which `is_confined` knows the namespace.
bool enter_namespace() {
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  if (::unshare(user == 0 ? CLONE_NEWNS : CLONE_NEWNS | CLONE_NEWUSER) != 0) return false;
  return (user == 0 ||
          (write_text("/proc/self/setgroups", "deny") && keep_id("/proc/self/uid_map", user) &&
           keep_id("/proc/self/gid_map", group))) &&
         change_mount(nullptr, "/", MS_SLAVE | MS_REC) &&
         make_read_only(beside_library(system::kReadOnlyPathsFile).c_str());
}

/// Ubuntu lets a process enter a user namespace and then leaves it without an identity, and there
/// is no way back. So a child process tries first.
bool can_enter_namespace() {
  alignas(16) char stack[32 << 10];
  const pid_t child = ::clone([](void* /*unused*/) { return enter_namespace() ? 0 : 1; },
                              stack + sizeof stack, CLONE_VM | CLONE_VFORK, nullptr);
  int status = 1;
  while (child > 0 && ::waitpid(child, &status, __WALL) < 0 && errno == EINTR) continue;
  return status == 0;
}

/// The program may only read the file, so a very large one is not worth a copy in each run.
void copy_named_files(char* const* argv) {
  constexpr off_t kLargestCopy = off_t{2} << 30U;
  for (; *argv != nullptr; ++argv) {
    const char* sign = std::strchr(*argv, '=');
    for (const char* path : {static_cast<const char*>(*argv), sign == nullptr ? "" : sign + 1}) {
      struct stat status {};
      if (read_status(AT_FDCWD, path, status) && status.st_size <= kLargestCopy)
        const PrivatePath copied(path, Change::update);
    }
  }
}

}  // namespace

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

bool needs_confinement(const char* program, char* const* argv) {
  const KeptErrno kept;
  // This static program only lists the libraries, for Python's `ctypes`.
  if (program == nullptr || std::strstr(program, "ldconfig") != nullptr) return false;
  const File file(Path(program), O_RDONLY | O_NONBLOCK);
  char head[system::kProgramHeadBytes];
  const long size = ::syscall(SYS_pread64, file.get(), head, sizeof head, 0L);
  if (size <= 0 || !system::bypasses_library(head, size)) return false;
  const File created(beside_library(system::kBypassedFile), O_WRONLY | O_CREAT);
  return argv != nullptr && *argv != nullptr && !may_need_privileges(file, argv) && !is_confined();
}

void confine(char* const* argv) {
  const KeptErrno kept;
  if (!can_enter_namespace() || !enter_namespace()) return copy_named_files(argv + 1);
  PathList paths(system::kReadOnlyPathsFile);
  while (const char* path = paths.next()) make_read_only(path);
}

bool is_confined() {
  const KeptErrno kept;
  const Path list = beside_library(system::kReadOnlyPathsFile);
  return ::syscall(SYS_faccessat, AT_FDCWD, list.c_str(), W_OK) != 0 && errno == EROFS;
}

}  // namespace runbench::copy_on_write
// NOLINTEND(*-avoid-c-arrays)
