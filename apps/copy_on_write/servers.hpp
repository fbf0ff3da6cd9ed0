// A job may send a path to a process that it did not start, such as a worker of a running Ray
// cluster. Nothing keeps that process from using a link, so runbench must look for its changes.
#pragma once

#include <sys/socket.h>

#include <atomic>

#include "files.hpp"

namespace runbench::copy_on_write {

/// A data loader connects to its own workers for each batch. Only a Unix socket tells its peer.
inline void note_connection(int socket) {
  static std::atomic<bool> is_noted = false;
  if (is_noted) return;
  const KeptErrno kept;
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid > 0 &&
      ::getsid(peer.pid) == ::getsid(0))
    return;
  is_noted = true;
  note_bypass();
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

}  // namespace runbench::copy_on_write
