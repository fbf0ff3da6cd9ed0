#include "job.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>
#include <new>

#include "events.hpp"

namespace runbench::supervisor {
namespace {

using system::Ending;

/// Helpers such as a `tee` or Python's resource tracker end a moment after the job, unasked.
constexpr double kLingerSeconds = 0.25;

/// Searches PATH as `execvp` does, which would also hand a file of no known format to a shell.
/// Empty if there is no such file.
std::string locate(const char* program) {
  if (std::strchr(program, '/') != nullptr) return program;
  const char* path = std::getenv("PATH");
  std::string not_executable;
  for (std::string_view rest = path != nullptr ? path : "/bin:/usr/bin";;) {
    const std::string_view directory = rest.substr(0, rest.find(':'));
    std::string file = std::string(directory.empty() ? "." : directory) + '/' + program;
    if (struct stat found{}; ::stat(file.c_str(), &found) == 0) {
      if (S_ISREG(found.st_mode) && ::access(file.c_str(), X_OK) == 0) return file;
      not_executable = std::move(file);
    }
    if (directory.size() == rest.size()) return not_executable;
    rest.remove_prefix(directory.size() + 1);
  }
}

/// The kernel keeps only the peak of the largest single process, so the tree's sum is sampled.
class MemoryWatch {
 public:
  double due() const { return due_; }
  double peak() const { return peak_; }

  void sample_if_due() {
    const double start = now_seconds();
    if (start < due_) return;
    peak_ = std::max(peak_, resident_bytes(descendants()));
    const double end = now_seconds();
    due_ = end + std::clamp((end - start) / kShareOfCore, kShortestPause, kLongestPause);
  }

 private:
  static constexpr double kShareOfCore = 0.002;
  static constexpr double kShortestPause = 0.2;
  static constexpr double kLongestPause = 30;

  double due_ = now_seconds() + kShortestPause;
  double peak_ = 0;
};

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

Job* Job::create_shared(const JobSpec& spec) {
  void* memory =
      ::mmap(nullptr, sizeof(Job), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return memory == MAP_FAILED ? nullptr : new (memory) Job(spec);
}

void Job::fail_to(const char* action, const char* what) {
  obstacle_ = {action, what, errno};
  ending_ = Ending::not_started;
  is_settled_ = true;
}

/// The job gets a session of its own, so its `kill 0` cannot reach us.
void Job::become_job(const char* program, pid_t parent) {
  reaper_.watch(::getpid());
  if (::getppid() != parent) ::_exit(1);  // Its heir may have looked for a job, and found none.
  ::setsid();
  tripwire_.aim_at(::getpid());
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  if (::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
      ::dup2(spec_.output, STDOUT_FILENO) >= 0 && ::dup2(spec_.output, STDERR_FILENO) >= 0)
    ::execv(program, spec_.argv);
  fail_to("start", spec_.argv[0]);
  ::_exit(1);
}

/// `posix_spawn` would tell the pid only once the job runs, and we might be killed in between.
void Job::start() {
  if (::chdir(spec_.cwd) != 0) return fail_to("enter", spec_.cwd);
  const std::string program = locate(spec_.argv[0]);
  const pid_t self = ::getpid();
  started_ = now_seconds();
  // NOLINTBEGIN(*fork): the child makes only system calls, and writes only to shared memory.
  const pid_t pid = ::vfork();
  if (pid == 0) become_job(program.c_str(), self);
  // NOLINTEND(*fork)
  if (pid < 0) return fail_to("start", spec_.argv[0]);
  reaper_.watch(pid);
}

void Job::run() {
  Events events(spec_.silence);
  if (events.wait(0)) return settle(Ending::cancelled);
  start();
  const double deadline = spec_.timeout > 0 ? started_ + spec_.timeout : HUGE_VAL;
  MemoryWatch memory;
  while (!is_settled_) {
    memory.sample_if_due();
    peak_bytes_ = memory.peak();
    std::optional<Ending> ending = events.wait(std::min(deadline, memory.due()) - now_seconds());
    reaper_.reap();
    if (!ending && reaper_.status()) ending = Ending::by_itself;
    if (!ending && now_seconds() >= deadline) ending = Ending::timeout;
    if (ending) settle(*ending);
  }
}

/// A job that succeeded stands, whatever came at the same moment. One that failed may have been hit
/// by the same signal as we were.
void Job::settle(Ending ending) {
  if (is_settled_) return;
  reaper_.freeze();
  if (is_settled_) return;  // Its `exec` has just failed.
  ending_ = reaper_.status() == 0 ? Ending::by_itself : ending;
  if (started_ > 0) wall_seconds_ = now_seconds() - started_;
  is_settled_ = true;
}

bool Job::has_strays() { return ending_ == Ending::by_itself && reaper_.reap(); }

void Job::clear_up() {
  if (ending_ == Ending::by_itself || ending_ == Ending::not_started)
    reaper_.wait_for_all(kLingerSeconds);
  sweep_ = end_tree(reaper_, spec_.grace);
}

system::JobExit Job::exit() const {
  if (ending_ == Ending::not_started) {
    const auto& [action, what, error] = obstacle_;
    return {.ending = ending_,
            .error = std::string("cannot ") + action + " '" + what + "': " + std::strerror(error)};
  }
  const int status = reaper_.status().value_or(SIGKILL);
  rusage usage{};
  ::getrusage(RUSAGE_CHILDREN, &usage);
  return {.ending = ending_,
          .code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
          .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          .wall_seconds = wall_seconds_,
          .cpu_seconds = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime),
          .peak_bytes = std::max(peak_bytes_, static_cast<double>(usage.ru_maxrss) * 1024),
          .strays = ending_ == Ending::by_itself ? sweep_.terminated : 0,
          .killed = sweep_.killed,
          .survivors = sweep_.survivors};
}

}  // namespace runbench::supervisor
