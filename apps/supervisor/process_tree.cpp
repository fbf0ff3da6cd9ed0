#include "process_tree.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <map>
#include <string>

#include "runbench/plugin/scanner.hpp"
#include "system/system_calls.hpp"

namespace runbench::supervisor {
namespace {

/// A process in uninterruptible sleep, as on a wedged device, may never die.
constexpr double kKillPatienceSeconds = 30;
/// Nor may it stop. And one that has called exit() takes a while to give back its memory.
constexpr double kStopPatienceSeconds = 2;

std::string read_proc(pid_t pid, const char* file) {
  const int fd =
      ::open(("/proc/" + std::to_string(pid) + '/' + file).c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return {};
  std::string text;
  std::array<char, 1024> buffer{};
  for (ssize_t size = buffer.size(); size == buffer.size();) {
    size = ::read(fd, buffer.data(), buffer.size());
    text.append(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  }
  ::close(fd);
  return text;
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
  constexpr int kUserTicks = 11;
  constexpr int kSystemTicks = 12;
  constexpr int kThreads = 17;
  constexpr int kStarted = 19;
  const std::string stat = read_proc(pid, "stat");
  const std::size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  const std::string_view fields = std::string_view(stat).substr(name_end + 2);
  if (fields.starts_with('Z') && field_at(fields, kThreads) <= 1) return std::nullopt;
  const double ticks = field_at(fields, kUserTicks) + field_at(fields, kSystemTicks);
  return Descendant{.pid = pid,
                    .parent = static_cast<pid_t>(field_at(fields, kParent)),
                    .started = static_cast<std::uint64_t>(field_at(fields, kStarted)),
                    .cpu_seconds = ticks / static_cast<double>(::sysconf(_SC_CLK_TCK)),
                    .is_stopped = fields.starts_with('T')};
}

bool is_alive(const Descendant& process) {
  const std::optional<Descendant> current = inspect(process.pid);
  return current && current->started == process.started;
}

std::vector<Descendant> all_processes() {
  std::vector<Descendant> found;
  if (DIR* proc = ::opendir("/proc")) {
    while (const dirent* entry = ::readdir(proc)) {
      const auto pid = scan::as_step(scan::number(entry->d_name));
      if (const auto process = pid ? inspect(static_cast<pid_t>(*pid)) : std::nullopt)
        found.push_back(*process);
    }
    ::closedir(proc);
  }
  return found;
}

/// Appends to `tree` those of the others that descend from it.
void grow(std::vector<Descendant>& tree, const std::vector<Descendant>& others) {
  std::multimap<pid_t, Descendant> by_parent;
  for (const Descendant& process : others) by_parent.emplace(process.parent, process);
  for (std::size_t i = 0; i < tree.size(); ++i) {
    while (auto child = by_parent.extract(tree[i].pid)) tree.push_back(child.mapped());
  }
}

std::vector<Descendant> marked_by(const std::function<bool(pid_t)>& is_marked) {
  std::vector<Descendant> marked;
  std::vector<Descendant> others;
  for (const Descendant& process : all_processes()) {
    const bool counts =
        is_marked(process.pid) && !read_proc(process.pid, "comm").starts_with(kProcessName);
    (counts ? marked : others).push_back(process);
  }
  grow(marked, others);
  return marked;
}

int signal_all(int signal, const std::vector<Descendant>& tree = descendants()) {
  for (const Descendant& process : tree) send_signal(process, signal);
  return static_cast<int>(tree.size());
}

/// Waits a while for news of a child. False if the deadline has passed.
bool await_child(double deadline) {
  const double left = std::min(deadline - now_seconds(), 0.5);
  if (left <= 0) return false;
  sigset_t child;
  ::sigemptyset(&child);
  ::sigaddset(&child, SIGCHLD);
  const timespec wait{0, static_cast<long>(left * 1e9)};
  ::sigtimedwait(&child, nullptr, &wait);
  return true;
}

}  // namespace

double now_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::vector<Descendant> descendants() {
  std::vector<Descendant> tree{{::getpid()}};
  grow(tree, all_processes());
  tree.erase(tree.begin());
  return tree;
}

bool is_stopped_now(const Descendant& process) {
  const std::optional<Descendant> current = inspect(process.pid);
  return current && current->started == process.started && current->is_stopped;
}

void send_signal(const Descendant& target, int signal) {
  // A pidfd pins the process, so the check cannot go stale. Kernels before 5.3 have no pidfds, and
  // a container's seccomp filter may deny either call.
  const int pidfd = static_cast<int>(::syscall(SYS_pidfd_open, target.pid, 0));
  if (is_alive(target)) {
    const bool is_settled =
        pidfd >= 0 &&
        (::syscall(SYS_pidfd_send_signal, pidfd, signal, nullptr, 0) == 0 || errno == ESRCH);
    if (!is_settled) ::kill(target.pid, signal);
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

bool has_variable(pid_t pid, const std::string& variable) {
  return scan::contains('\0' + read_proc(pid, "environ"), '\0' + variable + '\0');
}

std::optional<int> Reaper::status() const {
  return status_ == kRunning ? std::nullopt : std::optional<int>(status_);
}

bool Reaper::reap() {
  while (true) {
    siginfo_t news{};
    if (::waitid(P_ALL, 0, &news, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) return false;
    if (news.si_pid == 0) return true;
    if (news.si_pid == watched_ && !status())
      status_ = news.si_code == CLD_EXITED ? W_EXITCODE(news.si_status, 0) : news.si_status;
    ::waitpid(news.si_pid, nullptr, __WALL);
  }
}

bool Reaper::wait_for_all(double seconds) {
  const double deadline = now_seconds() + seconds;
  while (reap()) {
    if (!await_child(deadline)) return false;
  }
  return true;
}

void Reaper::freeze() {
  if (watched_ == 0 || status() || ::kill(watched_, SIGSTOP) != 0) return;
  const double deadline = now_seconds() + kStopPatienceSeconds;
  siginfo_t news{};
  do {
    ::waitid(P_PID, static_cast<id_t>(watched_), &news, WEXITED | WSTOPPED | WNOHANG | WNOWAIT);
  } while (news.si_pid == 0 && await_child(deadline));
  reap();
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

Sweep end_marked(const std::function<bool(pid_t)>& is_marked, double grace) {
  // Each is remembered, since one that has no mark of its own is lost when its parent dies.
  std::vector<Descendant> left;
  const auto look = [&] {
    std::erase_if(left, [](const Descendant& process) { return !is_alive(process); });
    for (const Descendant& process : marked_by(is_marked)) {
      if (std::ranges::count(left, process.pid, &Descendant::pid) == 0) left.push_back(process);
    }
    return !left.empty();
  };
  const auto repeat = [&](int signal, double seconds) {
    constexpr useconds_t kBetweenSignals = 50'000;
    for (const double deadline = now_seconds() + seconds; look() && now_seconds() < deadline;) {
      signal_all(signal, left);
      ::usleep(kBetweenSignals);
    }
    return static_cast<int>(left.size());
  };
  if (!look()) return {};
  Sweep sweep{.terminated = signal_all(SIGTERM, left)};
  sweep.killed = repeat(SIGCONT, grace);
  sweep.survivors = repeat(SIGKILL, kKillPatienceSeconds);
  return sweep;
}

}  // namespace runbench::supervisor
