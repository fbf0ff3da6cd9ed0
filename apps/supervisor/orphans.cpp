#include "orphans.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>
#include <string>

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

}  // namespace

void mark_descendants(int log) {
  if (struct stat file{}; ::fstat(log, &file) == 0)
    ::setenv(kMarkVariable, identity_of(file).c_str(), 1);
}

bool end_orphans(const char* log, double grace) {
  const int fd = ::open(log, O_RDWR | O_CLOEXEC);
  struct stat file {};
  // A log that was linked to /dev/null, say, is no job's own.
  if (::fstat(fd, &file) != 0 || !S_ISREG(file.st_mode)) return true;
  ::flock(fd, LOCK_EX);
  const std::string identity = identity_of(file);
  const std::string mark = std::string(kMarkVariable) + '=' + identity;
  const auto is_orphan = [&](pid_t pid) {
    return has_variable(pid, mark) || writes_to(pid, "1", identity) ||
           writes_to(pid, "2", identity);
  };
  return end_marked(is_orphan, grace).survivors == 0;
}

}  // namespace runbench::supervisor
