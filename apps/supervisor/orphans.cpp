#include "orphans.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <string>

#include <csignal>
#include "process_tree.hpp"

namespace runbench::supervisor {
namespace {

constexpr const char* kMarkVariable = "RUNBENCH_JOB";

std::string identity_of(const struct stat& file) {
  return std::to_string(file.st_dev) + ':' + std::to_string(file.st_ino);
}

bool writes_to(pid_t pid, const char* stream, const std::string& identity) {
  struct stat file {};
  return ::stat(("/proc/" + std::to_string(pid) + "/fd/" + stream).c_str(), &file) == 0 &&
         identity_of(file) == identity;
}

std::string pipe_file(const char* log) { return std::string(log) + ".pipe"; }

/// Pipes are numbered anew on each machine and at each boot, and a copy of the log has no job.
std::string scope_of(const std::string& log_identity) {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return boot + ':' + log_identity;
}

/// Returns the identity of the pipe that leads to the log, or an empty string.
std::string recorded_pipe(const char* log, const std::string& log_identity) {
  std::string scope;
  std::string pipe;
  std::ifstream(pipe_file(log)) >> scope >> pipe;
  return scope == scope_of(log_identity) ? pipe : "";
}

}  // namespace

void mark_descendants(const char* log, int pipe) {
  struct stat log_status {};
  struct stat pipe_status {};
  if (::stat(log, &log_status) != 0 || ::fstat(pipe, &pipe_status) != 0) return;
  const std::string identity = identity_of(log_status);
  ::setenv(kMarkVariable, identity.c_str(), 1);
  std::ofstream(pipe_file(log)) << scope_of(identity) << ' ' << identity_of(pipe_status) << '\n';
}

void remove_mark(const char* log) { ::unlink(pipe_file(log).c_str()); }

bool end_orphans(const char* log, double grace) {
  const int fd = ::open(log, O_RDWR | O_CLOEXEC);
  struct stat file {};
  // A log that was linked to /dev/null, say, does not identify a job.
  if (::fstat(fd, &file) != 0 || !S_ISREG(file.st_mode)) return true;
  ::flock(fd, LOCK_EX);
  const std::string identity = identity_of(file);
  const std::string mark = std::string(kMarkVariable) + '=' + identity;
  const std::string pipe = recorded_pipe(log, identity);
  const auto is_orphan = [&](pid_t pid) {
    return has_variable(pid, mark) || writes_to(pid, "1", pipe) || writes_to(pid, "2", pipe);
  };
  return end_marked(is_orphan, grace).survivors == 0;
}

KillOnExit::KillOnExit() {
  if (::pipe2(ends_.data(), O_CLOEXEC) != 0) ends_ = {-1, -1};
}

/// Closing one end of a pipe is an event on the other, and either may be closed first.
void KillOnExit::set_target(pid_t group) const {
  for (const int end : ends_) {
    ::fcntl(end, F_SETOWN, -group);
    ::fcntl(end, F_SETSIG, SIGTERM);
    ::fcntl(end, F_SETFL, O_ASYNC);
  }
}

}  // namespace runbench::supervisor
