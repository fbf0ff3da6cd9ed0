#include "job.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "events.hpp"

namespace runbench::supervisor {
namespace {

using system::Ending;

/// Helpers such as a `tee` or Python's resource tracker exit by themselves just after the job.
constexpr double kExitDelaySeconds = 0.25;
/// The interval between checks of the job.
constexpr double kTickSeconds = 0.2;

/// Walks /proc for the job's tree, as often as a small share of one core allows.
class TreeSampler {
 public:
  std::optional<std::vector<Process>> sample_if_due() {
    const double start = now_seconds();
    if (start < due_) return std::nullopt;
    std::vector<Process> tree = descendants();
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

/// Searches PATH as `execvp` does, and returns an empty string if there is no such file. `execvp`
/// itself would hand a file of an unknown format to a shell.
std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const char* path = std::getenv("PATH");
  std::istringstream directories(std::string(path != nullptr ? path : "/bin:/usr/bin") + ':');
  std::string not_executable;
  for (std::string directory; std::getline(directories, directory, ':');) {
    std::string file = (directory.empty() ? "." : directory) + '/' + name;
    if (struct stat found{}; ::stat(file.c_str(), &found) == 0) {
      if (S_ISREG(found.st_mode) && ::access(file.c_str(), X_OK) == 0) return file;
      not_executable = std::move(file);
    }
  }
  return not_executable;
}

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

int Job::output() const { return spec_.log != nullptr ? spec_.log->input() : STDERR_FILENO; }

void Job::fail_to(const char* action, const char* what) {
  start_error_ = {action, what, errno};
  ending_ = Ending::not_started;
  is_decided_ = true;
}

/// The job gets a session of its own, so its `kill 0` cannot reach us.
void Job::become_job(const char* program, pid_t parent) {
  reaper_.watch(::getpid());
  if (::getppid() != parent) ::_exit(1);  // The guard may already have found no job.
  ::setsid();
  kill_on_exit_.set_target(::getpid());
  const sigset_t none = set_of({});
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  if (::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
      ::dup2(output(), STDOUT_FILENO) >= 0 && ::dup2(output(), STDERR_FILENO) >= 0)
    ::execv(program, spec_.argv);
  fail_to("start", spec_.argv[0]);
  ::_exit(1);
}

/// `posix_spawn` returns the pid only once the job runs, and we might be killed in between.
void Job::start() {
  if (::chdir(spec_.cwd) != 0) return fail_to("enter", spec_.cwd);
  const std::string program = find_program(spec_.argv[0]);
  const pid_t self = ::getpid();
  started_ = now_seconds();
  // NOLINTBEGIN(*fork): the child makes only system calls, and writes only to shared memory.
  const pid_t pid = ::vfork();
  if (pid == 0) become_job(program.c_str(), self);
  // NOLINTEND(*fork)
  if (pid < 0) return fail_to("start", spec_.argv[0]);
  reaper_.watch(pid);
}

/// Checks runbench's report of a stall. A job that was suspended, or whose log was delayed, has not
/// stalled.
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
  if (events.wait(0)) return decide_ending(Ending::cancelled);
  start();
  const double limit = spec_.timeout > 0 ? started_ + spec_.timeout : HUGE_VAL;
  TreeSampler sampler;
  SuspensionWatch suspension;
  while (!is_decided_) {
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
    if (ending) decide_ending(*ending);
    if (spec_.probe != nullptr) spec_.probe->send_news();
  }
}

/// A job that succeeded counts as such, whatever else happened at that moment. A job that failed
/// may have received the same signal as the supervisor.
void Job::decide_ending(Ending ending) {
  if (is_decided_) return;
  reaper_.freeze();
  if (is_decided_) return;  // Its `exec` has just failed.
  ending_ = reaper_.status() == 0 ? Ending::by_itself : ending;
  if (started_ > 0) wall_seconds_ = now_seconds() - started_;
  is_decided_ = true;
}

void Job::clean_up() {
  if (ending_ == Ending::by_itself || ending_ == Ending::not_started)
    reaper_.wait_for_all(kExitDelaySeconds);
  if (reaper_.status() == 0 && reaper_.reap() && std::ranges::any_of(descendants(), is_shell))
    ::dprintf(output(), "\n%s\n", system::kCleanupNotice);
  ended_ = end_tree(reaper_, spec_.grace);
  if (spec_.probe != nullptr) spec_.probe->finish();
}

system::JobExit Job::exit() const {
  if (ending_ == Ending::not_started) {
    const auto& [action, what, error] = start_error_;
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
      .strays = ending_ == Ending::by_itself ? ended_.terminated : 0,
      .killed = ended_.killed,
      .survivors = ended_.survivors,
      .ran_alone = reaper_.ran_alone()};
  if (LogPipe* const log = spec_.log) {
    log->flush();
    exit.log_bytes = log->size();
    if (log->error() != 0) exit.log_error = std::strerror(log->error());
  }
  return exit;
}

}  // namespace runbench::supervisor
