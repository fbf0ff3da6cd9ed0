#include "confinement.hpp"

#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/statfs.h>
#include <sys/wait.h>

#include <cstdint>
#include <cstdio>

#include "files.hpp"
#include "system/clone_links.hpp"
#include "system/system_calls.hpp"

// NOLINTBEGIN(*-avoid-c-arrays): std::array may need libstdc++.
namespace runbench::copy_on_write {
namespace {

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
/// list of paths is the sign by which `has_read_only_mounts` knows the namespace.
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
  Buffer<(64 << 10)> stack;
  const pid_t child = ::clone([](void* /*unused*/) { return enter_namespace() ? 0 : 1; },
                              stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, nullptr);
  int status = 1;
  while (child > 0 && ::waitpid(child, &status, __WALL) < 0 && errno == EINTR) continue;
  return status == 0;
}

bool confine_with_mounts() {
  if (!can_enter_namespace() || !enter_namespace()) return false;
  PathList paths(system::kReadOnlyPathsFile);
  while (const char* path = paths.next()) {
    if (!make_read_only(path) && errno != ENOENT) return false;
  }
  return true;
}

/// Before Linux 6.2, Landlock lets a program truncate a file by its path.
bool deny_truncation() {
  sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_truncate, 0, 1),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog filter{sizeof rules / sizeof *rules, rules};
  return ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

/// Landlock can only allow access to a whole tree. So these rules allow writes to each tree that
/// holds no linked data, and a directory above the data can get no new entries.
class WritableTrees {
 public:
  WritableTrees() {
    const long version = ::syscall(SYS_landlock_create_ruleset, nullptr, 0UL, kAskForVersion);
    rights_ =
        kWriteFile | kChangeEntries | (version >= 2 ? kMove : 0) | (version >= 3 ? kTruncate : 0);
    rules_ = static_cast<int>(::syscall(SYS_landlock_create_ruleset, &rights_, sizeof rights_, 0U));
  }
  WritableTrees(const WritableTrees&) = delete;
  WritableTrees& operator=(const WritableTrees&) = delete;
  ~WritableTrees() { ::close(rules_); }

  bool enforce() {
    if (rules_ < 0) return false;
    Path root;
    allow_around_data(root);
    return ::prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
           ::syscall(SYS_landlock_restrict_self, rules_, 0U) == 0 &&
           ((rights_ & kTruncate) != 0 || deny_truncation());
  }

 private:
  // These values are from <linux/landlock.h>, which old systems lack.
  static constexpr unsigned kAskForVersion = 1;
  static constexpr int kRuleForTree = 1;
  static constexpr std::uint64_t kWriteFile = 1U << 1U;
  static constexpr std::uint64_t kChangeEntries = 0x1ff0;  // It has REMOVE_DIR to MAKE_SYM.
  static constexpr std::uint64_t kMove = 1U << 13U;
  static constexpr std::uint64_t kTruncate = 1U << 14U;
  struct [[gnu::packed]] Rule {
    std::uint64_t rights;
    std::int32_t tree;
  };

  void allow_around_data(Path& path) {
    bool holds_data = false;
    for (data_.rewind(); const char* data = data_.next();) {
      const char* rest = rest_after(path.c_str(), data);
      if (rest != nullptr && *rest == '\0') return;
      holds_data = holds_data || rest != nullptr;
    }
    if (!holds_data) return allow(path);
    const std::size_t size = path.size();
    const File directory(path += "/", O_RDONLY | O_DIRECTORY);
    for_each_name(directory, [&](const char* name) {
      path.cut(size);
      allow_around_data(path /= name);
      return true;
    });
  }

  void allow(const Path& path) const {
    const File tree(path, O_PATH | O_NOFOLLOW);
    struct stat status {};
    if (!read_status(tree.get(), "", status, AT_EMPTY_PATH) || S_ISLNK(status.st_mode)) return;
    const Rule rule{S_ISDIR(status.st_mode) ? rights_ : rights_ & (kWriteFile | kTruncate),
                    tree.get()};
    ::syscall(SYS_landlock_add_rule, rules_, kRuleForTree, &rule, 0U);
  }

  PathList data_{system::kReadOnlyPathsFile};
  std::uint64_t rights_;
  int rules_;
};

}  // namespace

bool confine() {
  const KeptErrno kept;
  return has_read_only_mounts() || confine_with_mounts() || WritableTrees().enforce();
}

bool has_read_only_mounts() {
  const KeptErrno kept;
  const Path list = beside_library(system::kReadOnlyPathsFile);
  return ::syscall(SYS_faccessat, AT_FDCWD, list.c_str(), W_OK) != 0 && errno == EROFS;
}

}  // namespace runbench::copy_on_write
// NOLINTEND(*-avoid-c-arrays)
