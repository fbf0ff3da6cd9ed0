#include "process_tree.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <map>
#include <string>

#include "runbench/plugin/scanner.hpp"
#include "system/survivors.hpp"
#include "system/system_calls.hpp"

namespace runbench::supervisor {
namespace {

/// A process in uninterruptible sleep, as on a hung device, may never die.
constexpr double kKillTimeoutSeconds = 30;
/// Such a process may not stop either, and one that has called exit() takes time to free its
/// memory.
constexpr double kStopTimeoutSeconds = 2;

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

/// Returns the number at a zero-based position among blank-separated fields.
double field_at(std::string_view fields, int position) {
  for (; position > 0; --position) fields = scan::after(fields, " ").value_or("");
  return scan::take_plain_number(fields).value_or(Number{}).value;
}

/// Returns nothing for a process that has gone or is a zombie. The positions are those of proc(5),
/// counted from the state, because the name before it may contain anything.
std::optional<Process> inspect(pid_t pid) {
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
  return Process{.pid = pid,
                 .parent = static_cast<pid_t>(field_at(fields, kParent)),
                 .started = static_cast<std::uint64_t>(field_at(fields, kStarted)),
                 .cpu_seconds = ticks / static_cast<double>(::sysconf(_SC_CLK_TCK)),
                 .is_stopped = fields.starts_with('T')};
}

/// The kernel adds the page faults of each child that a process has waited for to that process.
bool has_waited_for_no_child(pid_t pid) {
  constexpr int kFaults = 7;
  constexpr int kFaultsOfChildren = 8;
  const std::string stat = read_proc(pid, "stat");
  const std::string_view fields = std::string_view(stat).substr(stat.rfind(')') + 1);
  // A sandbox may count no faults at all.
  return field_at(fields, 1 + kFaults) > 0 && field_at(fields, 1 + kFaultsOfChildren) == 0;
}

/// Returns the process as it is now, or nothing if it has gone.
std::optional<Process> inspect_again(const Process& process) {
  const std::optional<Process> current = inspect(process.pid);
  return current && current->started == process.started ? current : std::nullopt;
}

std::vector<Process> all_processes() {
  std::vector<Process> found;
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
void add_descendants(std::vector<Process>& tree, const std::vector<Process>& others) {
  std::multimap<pid_t, Process> by_parent;
  for (const Process& process : others) by_parent.emplace(process.parent, process);
  for (std::size_t i = 0; i < tree.size(); ++i) {
    while (auto child = by_parent.extract(tree[i].pid)) tree.push_back(child.mapped());
  }
}

std::vector<Process> marked_by(const std::function<bool(pid_t)>& is_marked) {
  std::vector<Process> marked;
  std::vector<Process> others;
  for (const Process& process : all_processes()) {
    const bool counts =
        is_marked(process.pid) && !read_proc(process.pid, "comm").starts_with(kProcessName);
    (counts ? marked : others).push_back(process);
  }
  add_descendants(marked, others);
  return marked;
}

int signal_all(int signal, const std::vector<Process>& tree = descendants()) {
  for (const Process& process : tree) send_signal(process, signal);
  return static_cast<int>(tree.size());
}

/// Leaves the files that system/survivors.hpp describes, and returns the number of survivors.
int record_survivors(const std::vector<Process>& survivors) {
  if (survivors.empty()) return 0;
  const std::string directory = system::device_lock_file() + system::kSurvivorsSuffix;
  if (::mkdir(directory.c_str(), 0700) == 0) ::chmod(directory.c_str(), 01777);
  const char* devices = std::getenv(system::kDevicesVariable);
  for (const Process& process : survivors) {
    const std::string file =
        directory + '/' + std::to_string(process.pid) + '-' + std::to_string(process.started);
    const int fd = ::open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0) continue;
    ::dprintf(fd, "%s\n", devices != nullptr ? devices : "");
    ::close(fd);
  }
  return static_cast<int>(survivors.size());
}

/// Waits briefly for SIGCHLD. Returns false if the deadline has passed.
bool await_child(double deadline) {
  const double left = std::min(deadline - now_seconds(), 0.5);
  if (left <= 0) return false;
  const sigset_t child = set_of({SIGCHLD});
  const timespec wait{0, static_cast<long>(left * 1e9)};
  ::sigtimedwait(&child, nullptr, &wait);
  return true;
}

}  // namespace

double now_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::vector<Process> descendants() {
  std::vector<Process> tree{{::getpid()}};
  add_descendants(tree, all_processes());
  tree.erase(tree.begin());
  return tree;
}

bool is_stopped_now(const Process& process) {
  return inspect_again(process).value_or(Process()).is_stopped;
}

bool is_shell(const Process& process) {
  std::error_code has_exited;
  const std::string link = "/proc/" + std::to_string(process.pid) + "/exe";
  return std::filesystem::read_symlink(link, has_exited).native().ends_with("sh");
}

void send_signal(const Process& target, int signal) {
  // A pidfd pins the process, so the check cannot go stale. Kernels before 5.3 have no pidfds, and
  // a container's seccomp filter may deny either call.
  const int pidfd = static_cast<int>(::syscall(SYS_pidfd_open, target.pid, 0));
  if (inspect_again(target)) {
    const bool is_sent =
        pidfd >= 0 &&
        (::syscall(SYS_pidfd_send_signal, pidfd, signal, nullptr, 0) == 0 || errno == ESRCH);
    if (!is_sent) ::kill(target.pid, signal);
  }
  if (pidfd >= 0) ::close(pidfd);
}

double resident_bytes(const std::vector<Process>& tree) {
  double own = 0;
  double largest_shared = 0;
  for (const Process& process : tree) {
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

bool Reaper::reap() {
  while (true) {
    siginfo_t info{};
    if (::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) return false;
    if (info.si_pid == 0) return true;
    if (info.si_pid != watched_) {
      has_reaped_others_ = true;
    } else if (!status()) {
      is_childless_ = has_waited_for_no_child(watched_);
      status_ = info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status;
    }
    ::waitpid(info.si_pid, nullptr, __WALL);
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
  const double deadline = now_seconds() + kStopTimeoutSeconds;
  siginfo_t info{};
  do {
    ::waitid(P_PID, static_cast<id_t>(watched_), &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT);
  } while (info.si_pid == 0 && await_child(deadline));
  reap();
}

EndedProcesses end_tree(Reaper& reaper, double grace) {
  EndedProcesses ended;
  if (!reaper.reap()) return ended;
  ended.terminated = signal_all(SIGTERM);
  signal_all(SIGCONT);  // A stopped process cannot handle SIGTERM.
  if (reaper.wait_for_all(grace)) return ended;

  // SIGKILL is repeated, because the processes may still be starting others.
  const double deadline = now_seconds() + kKillTimeoutSeconds;
  ended.killed = signal_all(SIGKILL);
  while (!reaper.wait_for_all(0.02)) {
    signal_all(SIGKILL);
    if (now_seconds() > deadline) {
      ended.survivors = record_survivors(descendants());
      break;
    }
  }
  return ended;
}

EndedProcesses end_marked(const std::function<bool(pid_t)>& is_marked, double grace) {
  // A process with no mark of its own cannot be found once its parent dies, so each is remembered.
  std::vector<Process> left;
  const auto any_left = [&] {
    std::erase_if(left, [](const Process& process) { return !inspect_again(process); });
    for (const Process& process : marked_by(is_marked)) {
      if (std::ranges::count(left, process.pid, &Process::pid) == 0) left.push_back(process);
    }
    return !left.empty();
  };
  const auto repeat = [&](int signal, double seconds) {
    constexpr useconds_t kBetweenSignals = 50'000;
    for (const double deadline = now_seconds() + seconds; any_left() && now_seconds() < deadline;) {
      signal_all(signal, left);
      ::usleep(kBetweenSignals);
    }
    return static_cast<int>(left.size());
  };
  if (!any_left()) return {};
  EndedProcesses ended{.terminated = signal_all(SIGTERM, left)};
  ended.killed = repeat(SIGCONT, grace);
  repeat(SIGKILL, kKillTimeoutSeconds);
  ended.survivors = record_survivors(left);
  return ended;
}

}  // namespace runbench::supervisor
