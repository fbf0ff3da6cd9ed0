#include "job.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>

#include "events.hpp"

namespace runbench::supervisor {
namespace {

using system::Ending;

/// Helpers such as a `tee` or Python's resource tracker end a moment after the job, unasked.
constexpr double kLingerSeconds = 0.25;
/// How often the job is looked at.
constexpr double kTickSeconds = 0.2;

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

/// Walks /proc for the job's tree, as often as a small share of one core allows.
class TreeSampler {
 public:
  std::optional<std::vector<Descendant>> sample_if_due() {
    const double start = now_seconds();
    if (start < due_) return std::nullopt;
    std::vector<Descendant> tree = descendants();
    // The kernel keeps only the peak of the largest single process.
    peak_bytes_ = std::max(peak_bytes_, resident_bytes(tree));
    const double end = now_seconds();
    due_ = end + std::clamp((end - start) / kShareOfCore, kTickSeconds, kLongestPause);
    return tree;
  }

  double peak_bytes() const { return peak_bytes_; }

 private:
  static constexpr double kShareOfCore = 0.002;
  static constexpr double kLongestPause = 30;

  double due_ = now_seconds() + kTickSeconds;
  double peak_bytes_ = 0;
};

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

void Job::copy_output() const {
  if (spec_.log != nullptr) spec_.log->copy_in_background();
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
  kill_on_exit_.aim_at(::getpid());
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  const int output = spec_.log != nullptr ? spec_.log->input() : STDERR_FILENO;
  if (::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
      ::dup2(output, STDOUT_FILENO) >= 0 && ::dup2(output, STDERR_FILENO) >= 0)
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

/// runbench has seen no progress. The job is not to blame if it was suspended, or its log delayed.
bool Job::has_stalled(SuspensionWatch& suspension) const {
  suspension.watch(descendants());
  suspension.check();
  const bool was_delayed = spec_.log != nullptr && spec_.log->was_delayed();
  return !suspension.was_suspended() && !was_delayed;
}

/// A suspension extends the time limit only once it is over, so that the limit still ends a job
/// that nobody continues.
void Job::run() {
  Events events(spec_.silence);
  if (events.wait(0)) return settle(Ending::cancelled);
  start();
  const double limit = spec_.timeout > 0 ? started_ + spec_.timeout : HUGE_VAL;
  TreeSampler sampler;
  SuspensionWatch suspension;
  while (!is_settled_) {
    std::optional<Ending> ending =
        events.wait(std::min(limit + suspended_seconds_ - now_seconds(), kTickSeconds));
    reaper_.reap();
    suspension.add_frozen(events.frozen_seconds());
    if (!ending && reaper_.status()) ending = Ending::by_itself;
    if (ending == Ending::stalled && !has_stalled(suspension)) ending.reset();
    if (auto tree = ending ? std::nullopt : sampler.sample_if_due())
      suspension.watch(*std::move(tree));
    suspension.check();
    peak_bytes_ = sampler.peak_bytes();
    suspended_seconds_ = suspension.ended_seconds();
    if (!ending && now_seconds() >= limit + suspended_seconds_) {
      ending = Ending::timeout;
      suspended_seconds_ += suspension.present_seconds();
    }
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
  system::JobExit exit{
      .ending = ending_,
      .code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
      .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
      .wall_seconds = wall_seconds_,
      .suspended_seconds = suspended_seconds_,
      .cpu_seconds = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime),
      .peak_bytes = std::max(peak_bytes_, static_cast<double>(usage.ru_maxrss) * 1024),
      .strays = ending_ == Ending::by_itself ? sweep_.terminated : 0,
      .killed = sweep_.killed,
      .survivors = sweep_.survivors};
  if (LogPipe* const log = spec_.log) {
    log->flush();
    exit.log_bytes = log->size();
    if (log->error() != 0) exit.log_error = std::strerror(log->error());
  }
  return exit;
}

}  // namespace runbench::supervisor
