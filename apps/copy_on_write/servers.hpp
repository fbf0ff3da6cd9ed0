// A job may send a path to a process that it did not start, such as a worker of a running Ray
// cluster. Nothing keeps that process from using a link, so runbench must look for its changes.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <atomic>
#include <initializer_list>

#include "files.hpp"

namespace runbench::copy_on_write {

/// Returns 0 unless this is an address of the internet. IPv6 has the port in the same place.
inline int port_of(const sockaddr* address) {
  if (address->sa_family != AF_INET && address->sa_family != AF_INET6) return 0;
  return ntohs(reinterpret_cast<const sockaddr_in*>(address)->sin_port);
}

inline void note_port(const char* list, int port) {
  Path number;
  append_to_list(list, number.append_number(port).c_str());
}

/// The ranks of a distributed job connect to one another.
inline void note_listener(int socket) {
  const KeptErrno kept;
  sockaddr_storage own{};
  socklen_t size = sizeof own;
  auto* address = reinterpret_cast<sockaddr*>(&own);
  if (::getsockname(socket, address, &size) == 0 && port_of(address) != 0)
    note_port(system::kOwnPortsFile, port_of(address));
}

/// A data loader connects to its own workers for each batch. Only a Unix socket tells its peer.
/// Web services, such as model hubs and trackers, do not share the job's files.
inline void note_connection(int socket, const sockaddr* address) {
  constexpr int kHttpsPort = 443;
  static std::atomic<int> last_noted = -1;
  const KeptErrno kept;
  int type = 0;
  socklen_t size = sizeof type;
  if (::getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size) != 0) return;
  const int port = port_of(address);
  if (port == last_noted || port == kHttpsPort || (port != 0 && type != SOCK_STREAM)) return;
  ucred peer{};
  size = sizeof peer;
  if (port == 0 && ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
      peer.pid > 0 && ::getsid(peer.pid) == ::getsid(0))
    return;
  last_noted = port;
  port == 0 ? note_bypass() : note_port(system::kReachedPortsFile, port);
}

/// The pipes behind `/dev/stdout` and `/proc/self/fd` are the job's own.
inline void note_if_pipe(int directory, const char* path) {
  const KeptErrno kept;
  if (struct stat status{}; read_status(directory, path, status) && S_ISFIFO(status.st_mode) &&
                            rest_after("/proc", path) == nullptr &&
                            std::strncmp(path, "/dev/fd/", 8) != 0 &&
                            std::strncmp(path, "/dev/std", 8) != 0)
    note_bypass();
}

/// Returns whether the directory is older than the links. If it is not, the job has made it.
inline bool was_there_before(const char* directory) {
  struct statx status {};
  struct stat library {};
  if (::syscall(SYS_statx, AT_FDCWD, directory, 0, STATX_BTIME, &status) != 0)
    return errno != ENOENT;
  if ((status.stx_mask & STATX_BTIME) == 0 || !read_status(AT_FDCWD, library_path(), library))
    return true;
  const timespec& made = library.st_mtim;
  return status.stx_btime.tv_sec != made.tv_sec ? status.stx_btime.tv_sec < made.tv_sec
                                                : status.stx_btime.tv_nsec <= made.tv_nsec;
}

/// A daemon may take its orders from a file that the job writes outside the search's directory. It
/// takes none from a cache, from the linked data, or from a temporary file with a random name. This
/// cuts the canonical path, and is apart from its caller for the sake of the stack.
[[gnu::noinline]] inline void note_if_outside(Path& file, bool is_exclusive) {
  static std::atomic<bool> is_noted = false;
  constexpr int kLevelsBelowSearch = 5;  // The library is in `trees/a/.git/runbench-links`.
  if (is_noted) return;
  Path search(library_path());
  for (int i = 0; i < kLevelsBelowSearch; ++i) search.remove_last_name();
  const auto is_in = [&](const char* place) { return rest_after(place, file.c_str()) != nullptr; };
  if (is_in(search.c_str()) || is_in("/dev") || is_in("/proc") || is_in("/sys")) return;
  // These are ~/.cache, __pycache__, CUDA's ComputeCache and the cache of torch.compile.
  for (const char* cache : {"/.cache/", "cache__", "Cache/", ".triton/", "/torchinductor_"}) {
    if (std::strstr(file.c_str(), cache) != nullptr) return;
  }
  for (PathList data(system::kReadOnlyPathsFile); const char* path = data.next();) {
    if (is_in(path)) return;
  }
  file.remove_last_name();
  struct stat folder {};
  const bool is_temporary = is_exclusive && read_status(AT_FDCWD, file.c_str(), folder) &&
                            (folder.st_mode & S_ISVTX) != 0;
  if (is_temporary || !was_there_before(file.c_str())) return;
  is_noted = true;
  note_bypass();
}

}  // namespace runbench::copy_on_write
