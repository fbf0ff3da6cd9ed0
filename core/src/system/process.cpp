// This is the only file that includes Boost.Process. It uses it only to start a child, because
// version 1 cannot tell an exit code from a signal, and its timed waits last too long.
#include "system/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

#include "system/job_exit.hpp"
#include "system/system_calls.hpp"

#define BOOST_PROCESS_USE_STD_FS
#define BOOST_POSIX_HAS_VFORK 1  // Linux has vfork, though POSIX has dropped it.
#if __has_include(<boost/process/v1/child.hpp>)
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/extend.hpp>
#include <boost/process/v1/posix.hpp>
namespace bp = boost::process::v1;
#else
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/posix.hpp>
namespace bp = boost::process;
#endif

namespace runbench::system {
namespace {

/// Blocks all signals. Until the child calls exec it shares this process's memory, so none of this
/// process's signal handlers may run in it.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

/// Runs between vfork and exec, so it makes only async-signal-safe calls.
void isolate(int socket, int errors, int held) {
  ::setsid();
  ::dup2(socket, STDIN_FILENO);
  ::dup2(socket, STDOUT_FILENO);
  if (errors == Process::kDiscard) errors = ::open("/dev/null", O_WRONLY | O_CLOEXEC);
  ::dup2(errors == Process::kMerge ? socket : errors, STDERR_FILENO);
  if (::syscall(SYS_close_range, 3U, ~0U, kCloseRangeCloexec) != 0) {
    for (int fd = 3; fd < 1024; ++fd) ::fcntl(fd, F_SETFD, FD_CLOEXEC);  // Before Linux 5.11.
  }
  if (held >= 0) ::fcntl(::dup2(held, kHeldDescriptor), F_SETFD, 0);
  for (int number = 1; number < NSIG; ++number) ::signal(number, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Process::Process(const std::vector<std::string>& argv, const Environment& env, int errors,
                 int held) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw formats::file_error("start", argv.front());
  }
  socket_ = formats::Descriptor(ends[0]);
  const formats::Descriptor theirs(ends[1]);

  // Both lists go straight to the executor: bp::environment is quadratic to fill, and bp::args
  // reads past the end of an empty argument.
  std::vector<std::string> words = argv;
  std::vector<std::string> variables;
  for (const auto& [name, value] : env) variables.push_back(name + '=' + value);
  std::vector<char*> word_list = null_terminated(words);
  std::vector<char*> variable_list = null_terminated(variables);

  // vfork is used because the time for a fork grows with this process's memory.
  const BlockedSignals blocked;
  std::error_code status;
  bp::child child(bp::exe = argv.front(), bp::posix::use_vfork,
                  bp::extend::on_exec_setup([&](auto& executor) {
                    isolate(theirs.get(), errors, held);
                    executor.cmd_line = word_list.data();
                    executor.env = variable_list.data();
                  }),
                  // Boost does not wait for a child whose exec failed, and may leave a zombie.
                  bp::extend::on_error([](auto& executor, const std::error_code& /*error*/) {
                    if (executor.pid > 0) ::waitpid(executor.pid, nullptr, 0);
                  }),
                  status);
  if (status) throw Error("cannot start '" + argv.front() + "': " + status.message());
  pid_ = child.id();
  child.detach();
}

Process::~Process() { wait(); }

void Process::send(char byte) const noexcept {
  ::send(socket_.get(), &byte, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void Process::send(std::string_view text) const noexcept {
  while (!text.empty()) {
    const ssize_t count = ::send(socket_.get(), text.data(), text.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    if (count > 0) text.remove_prefix(static_cast<std::size_t>(count));
  }
}

bool Process::read_for(std::chrono::milliseconds limit) {
  pollfd watched{socket_.get(), POLLIN, 0};
  if (::poll(&watched, 1, static_cast<int>(limit.count())) <= 0) return false;
  std::array<char, 4096> buffer{};
  const ssize_t count = ::read(socket_.get(), buffer.data(), buffer.size());
  if (count > 0) output_.append(buffer.data(), static_cast<std::size_t>(count));
  return count == 0 || (count < 0 && errno != EINTR);
}

bool Process::finish(std::chrono::steady_clock::time_point deadline, const std::stop_token& stop) {
  for (std::size_t seen = output_.size(); !read_for(std::chrono::milliseconds(100));) {
    const bool is_silent = std::exchange(seen, output_.size()) == output_.size();
    const auto late = std::chrono::steady_clock::now() - deadline;
    // The caller may have waited for another process first. A child whose output is still arriving
    // therefore gets 5 more seconds.
    if (stop.stop_requested() || late > std::chrono::seconds(is_silent ? 0 : 5)) {
      kill();
      wait();
      return false;
    }
  }
  return wait();
}

void Process::kill() const noexcept {
  if (pid_ > 0) ::kill(-pid_, SIGKILL);
}

bool Process::wait() noexcept {
  if (pid_ <= 0) return false;
  ::shutdown(socket_.get(), SHUT_WR);
  int status = 0;  // It stays 0 if SIGCHLD is ignored, since the kernel then reaps the child.
  while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) continue;
  pid_ = -1;
  if (WIFSIGNALED(status) && clean_up_) clean_up_();
  return status == 0;
}

formats::Descriptor open_locked_log(const std::filesystem::path& log) {
  formats::Descriptor file(::open(log.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!file) throw formats::file_error("write", log);
  ::flock(file.get(), LOCK_SH);
  return file;
}

bool is_locked(const std::filesystem::path& log) {
  const formats::Descriptor file(::open(log.c_str(), O_RDWR | O_CLOEXEC));
  return file && ::flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

std::optional<std::string> capture(std::vector<std::string> argv, const Environment& env,
                                   std::chrono::seconds limit) {
  const auto program = find_program(argv.front(), env);
  if (!program) return std::nullopt;
  argv.front() = *program;
  try {
    Process process(argv, env);
    const bool succeeded = process.finish(std::chrono::steady_clock::now() + limit);
    return succeeded ? std::optional(process.output()) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

Environment git_environment() {
  Environment env = current_environment();
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"})
    env.erase(name);
  return env;
}

std::optional<std::string> ask_git(const std::filesystem::path& directory,
                                   std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"git", "--no-optional-locks", "-C", directory});
  auto answer = capture(std::move(arguments), git_environment(), std::chrono::minutes(10));
  if (answer && answer->ends_with('\n')) answer->pop_back();
  return answer;
}

std::string unique_token() {
  std::uint64_t bits = 0;
  if (::getentropy(&bits, sizeof bits) != 0) throw formats::file_error("read", "random bytes");
  return fmt::format("{:016x}", bits);
}

}  // namespace runbench::system
