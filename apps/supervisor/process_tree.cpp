#include "process_tree.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <map>
#include <string>

#include "runbench/plugin/scanner.hpp"

namespace runbench::supervisor {
namespace {

/// A process in uninterruptible sleep, as on a wedged device, may never die.
constexpr double kKillPatienceSeconds = 30;

std::string read_proc(pid_t pid, const char* file) {
  const int fd =
      ::open(("/proc/" + std::to_string(pid) + '/' + file).c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return {};
  std::array<char, 1024> buffer{};
  const ssize_t size = ::read(fd, buffer.data(), buffer.size());
  ::close(fd);
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

/// The number at a zero-based place among blank-separated fields.
double field_at(std::string_view fields, int place) {
  for (; place > 0; --place) fields = scan::after(fields, " ").value_or("");
  return scan::take_number(fields).value_or(Number{}).value;
}

/// Nothing for a process that has gone or is a zombie. The places are those of proc(5), counted
/// from the state, since the name before it may hold anything.
std::optional<Descendant> inspect(pid_t pid) {
  constexpr int kParent = 1;
  constexpr int kThreads = 17;
  constexpr int kStarted = 19;
  const std::string stat = read_proc(pid, "stat");
  const std::size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  const std::string_view fields = std::string_view(stat).substr(name_end + 2);
  if (fields.starts_with('Z') && field_at(fields, kThreads) <= 1) return std::nullopt;
  return Descendant{pid, static_cast<pid_t>(field_at(fields, kParent)),
                    static_cast<std::uint64_t>(field_at(fields, kStarted))};
}

int signal_all(int signal) {
  const std::vector<Descendant> tree = descendants();
  for (const Descendant& process : tree) send_signal(process, signal);
  return static_cast<int>(tree.size());
}

}  // namespace

double now_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::vector<Descendant> descendants() {
  std::multimap<pid_t, Descendant> by_parent;
  if (DIR* proc = ::opendir("/proc")) {
    while (const dirent* entry = ::readdir(proc)) {
      const auto pid = scan::as_step(scan::number(entry->d_name));
      if (const auto process = pid ? inspect(static_cast<pid_t>(*pid)) : std::nullopt)
        by_parent.emplace(process->parent, *process);
    }
    ::closedir(proc);
  }
  std::vector<Descendant> tree{{::getpid()}};
  for (std::size_t i = 0; i < tree.size(); ++i) {
    while (auto child = by_parent.extract(tree[i].pid)) tree.push_back(child.mapped());
  }
  tree.erase(tree.begin());
  return tree;
}

void send_signal(const Descendant& target, int signal) {
  // A pidfd pins the process, so the check cannot go stale. Kernels before 5.3 have none.
  const int pidfd = static_cast<int>(::syscall(SYS_pidfd_open, target.pid, 0));
  if (const auto current = inspect(target.pid); current && current->started == target.started) {
    if (pidfd >= 0) ::syscall(SYS_pidfd_send_signal, pidfd, signal, nullptr, 0);
    if (pidfd < 0) ::kill(target.pid, signal);
  }
  if (pidfd >= 0) ::close(pidfd);
}

double resident_bytes(const std::vector<Descendant>& tree) {
  double own = 0;
  double largest_shared = 0;
  for (const Descendant& process : tree) {
    const std::string pages = read_proc(process.pid, "statm");
    const double shared = field_at(pages, 2);
    own += field_at(pages, 1) - shared;
    largest_shared = std::max(largest_shared, shared);
  }
  return (own + largest_shared) * static_cast<double>(::sysconf(_SC_PAGESIZE));
}

bool Reaper::reap() {
  while (true) {
    int status = 0;
    const pid_t pid = ::waitpid(-1, &status, WNOHANG | __WALL);
    if (pid <= 0) return pid == 0;
    if (pid == watched_ && !status_) status_ = status;
  }
}

bool Reaper::wait_for_all(double seconds) {
  const double deadline = now_seconds() + seconds;
  sigset_t child;
  ::sigemptyset(&child);
  ::sigaddset(&child, SIGCHLD);
  while (reap()) {
    const double left = std::min(deadline - now_seconds(), 0.5);
    if (left <= 0) return false;
    const timespec wait{0, static_cast<long>(left * 1e9)};
    ::sigtimedwait(&child, nullptr, &wait);
  }
  return true;
}

Sweep end_tree(Reaper& reaper, double grace) {
  Sweep sweep;
  if (!reaper.reap()) return sweep;
  sweep.terminated = signal_all(SIGTERM);
  signal_all(SIGCONT);  // A stopped process handles nothing.
  if (reaper.wait_for_all(grace)) return sweep;

  // In rounds, since the tree may still be multiplying.
  const double deadline = now_seconds() + kKillPatienceSeconds;
  sweep.killed = signal_all(SIGKILL);
  while (!reaper.wait_for_all(0.02)) {
    const int left = signal_all(SIGKILL);
    if (now_seconds() > deadline) {
      sweep.survivors = left;
      break;
    }
  }
  return sweep;
}

}  // namespace runbench::supervisor
