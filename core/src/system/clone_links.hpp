// What runbench and its copy-on-write library agree on about the links in a revision's clone.
#pragma once

#include <elf.h>
#include <sys/stat.h>

#include <cstring>

namespace runbench::system {

/// The target of a link to the user's data is its absolute path after this prefix. The prefix
/// changes nothing for the kernel, and tells such a link from those of the user and the jobs.
constexpr const char* kSharedLinkPrefix = "/././.";

/// A link gets this modification time, in seconds since 1970, when a job opens or lists it.
constexpr long kTimeOfUsedLink = 1;

/// Each clone has its own copy of the library, which finds the files below in the same directory.
/// The time of that copy is the time at which the links were made.
constexpr const char* kCopyOnWriteLibrary = "librunbench-copy-on-write.so";

/// For each linked directory, this file has its canonical path and then its path in the clone. Each
/// path ends with a NUL byte. The library appends to the file, and the last match counts.
constexpr const char* kLinkedDirectoriesFile = "linked-directories";

/// This file lists linked data that has changed since the links were made, although the jobs depend
/// on it. Each path ends with a NUL byte.
constexpr const char* kChangedDataFile = "changed-data";

/// This file lists the paths that are read-only for a program that bypasses the library. Each path
/// ends with a NUL byte.
constexpr const char* kReadOnlyPathsFile = "read-only-paths";

/// This file lists the programs that the library did not let a job start, because nothing could
/// keep them from writing to linked data. Each name ends with a NUL byte.
constexpr const char* kRefusedProgramsFile = "refused-programs";

/// The user lists in this variable the programs that may start all the same, with commas.
constexpr const char* kTrustedProgramsVariable = "RUNBENCH_TRUSTED_PROGRAMS";

/// The library protects only the programs that its own process starts. `kShell -c kExecArguments
/// PROGRAM ARGUMENT...` puts such a process before a program.
constexpr const char* kShell = "/bin/sh";
constexpr const char* kExecArguments = R"(exec "$0" "$@")";

/// This file exists if a process without the library may have used the links for a job, and
/// runbench has not looked through the data since.
constexpr const char* kBypassedFile = "bypassed";

/// These files list the TCP ports that the jobs have connected to since then, and those on which
/// they have listened. A port of only the first list belongs to a process without the library. Each
/// number ends with a NUL byte.
constexpr const char* kReachedPortsFile = "reached-ports";
constexpr const char* kOwnPortsFile = "own-ports";

/// A new hard link also sets a file's time of change, and package installers make many of those.
inline bool has_changed_since(const timespec& start, const struct stat& status) {
  const auto is_later = [&](const timespec& time) {
    return time.tv_sec != start.tv_sec ? time.tv_sec > start.tv_sec : time.tv_nsec > start.tv_nsec;
  };
  return is_later(status.st_ctim) && (status.st_nlink == 1 || is_later(status.st_mtim));
}

constexpr std::size_t kProgramHeadBytes = 4096;

/// patchelf may move the loader's name to the end of a program, but leaves its header in place.
inline bool has_loader(const char* head, std::size_t size) {
  Elf64_Ehdr file{};
  std::memcpy(&file, head, sizeof file);
  Elf64_Phdr segment{};
  for (std::size_t at = file.e_phoff; file.e_phnum-- > 0 && at <= size - sizeof segment;
       at += sizeof segment) {
    std::memcpy(&segment, head + at, sizeof segment);
    if (segment.p_type == PT_INTERP) return true;
  }
  return false;
}

/// Returns whether a program that starts with these bytes would not call the library. It may be
/// static, have 32 bits or another C library, or be written in Go, which calls the kernel itself.
inline bool bypasses_library(const char* head, std::size_t size) {
  if (size < sizeof(Elf64_Ehdr) || std::memcmp(head, ELFMAG, SELFMAG) != 0) return false;
  const auto has = [&](const char* bytes, std::size_t count) {
    return ::memmem(head, size, bytes, count) != nullptr;
  };
  constexpr const char* kGoNote = "\4\0\0\0Go\0\0";  // The type and the owner of Go's build id.
  return head[EI_CLASS] != ELFCLASS64 || !has_loader(head, size) || has("/ld-musl", 8) ||
         has(kGoNote, 8);
}

/// Returns whether the list, which spaces or commas divide, has the name.
inline bool is_listed(const char* list, const char* name) {
  for (std::size_t size = 0; list != nullptr && *list != '\0';) {
    size = std::strcspn(list, " ,");
    if (size != 0 && size == std::strlen(name) && std::strncmp(list, name, size) == 0) return true;
    list += size + std::strspn(list + size, " ,");
  }
  return false;
}

/// How a program can write to linked data although its parent has the library.
enum class ProgramKind {
  ordinary,   ///< It cannot, since it calls the library.
  bypassing,  ///< It calls the kernel itself.
  docker,     ///< It starts containers as Docker does.
  apptainer,  ///< It starts containers as Apptainer does.
  ssh,        ///< It starts a shell on a host that may share the file system.
  slurm,      ///< It has Slurm start a command on such a host.
  escaping,   ///< It runs a command where neither the library nor a confinement reaches.
};

/// `name` is the last part of the program's path, and `head` has the first bytes of its file.
inline ProgramKind kind_of_program(const char* name, const char* head, std::size_t size) {
  if (is_listed("docker nerdctl podman", name)) return ProgramKind::docker;
  if (is_listed("apptainer singularity", name)) return ProgramKind::apptainer;
  if (is_listed("ssh", name)) return ProgramKind::ssh;
  if (is_listed("sbatch srun", name)) return ProgramKind::slurm;
  if (is_listed("ctr doas docker-compose enroot pkexec run0 sg su sudo systemd-run", name))
    return ProgramKind::escaping;
  // These installers call the kernel themselves however they are linked.
  return is_listed("pixi uv", name) || bypasses_library(head, size) ? ProgramKind::bypassing
                                                                    : ProgramKind::ordinary;
}

}  // namespace runbench::system
