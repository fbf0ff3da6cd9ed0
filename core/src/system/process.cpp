// The only file that includes Boost.Process. It is used to launch and for nothing else: version 1
// cannot tell an exit code from a signal, and its timed waits oversleep.
#include "system/process.hpp"

#include <fcntl.h>
#include <linux/close_range.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

#define BOOST_PROCESS_USE_STD_FS
#if __has_include(<boost/process/v1/child.hpp>)
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/extend.hpp>
namespace bp = boost::process::v1;
#else
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
namespace bp = boost::process;
#endif

namespace runbench::system {
namespace {

/// Runs between fork and exec, so it makes only async-signal-safe calls.
void isolate(int socket) {
  ::setsid();
  ::dup2(socket, STDIN_FILENO);
  ::dup2(socket, STDOUT_FILENO);
  ::dup2(::open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
  if (::syscall(SYS_close_range, 3U, ~0U, CLOSE_RANGE_CLOEXEC) != 0) {
    for (int fd = 3; fd < 1024; ++fd) ::fcntl(fd, F_SETFD, FD_CLOEXEC);  // Before Linux 5.11.
  }
  for (int number = 1; number <= SIGSYS; ++number) ::signal(number, SIG_DFL);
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

Process::Process(const std::vector<std::string>& argv, const Environment& env) {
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

  std::error_code status;
  bp::child child(bp::exe = argv.front(), bp::extend::on_exec_setup([&](auto& executor) {
                    isolate(theirs.get());
                    executor.cmd_line = word_list.data();
                    executor.env = variable_list.data();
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

bool Process::read_for(std::chrono::milliseconds limit) {
  pollfd watched{socket_.get(), POLLIN, 0};
  if (::poll(&watched, 1, static_cast<int>(limit.count())) <= 0) return false;
  std::array<char, 4096> buffer{};
  const ssize_t count = ::read(socket_.get(), buffer.data(), buffer.size());
  if (count > 0) output_.append(buffer.data(), static_cast<std::size_t>(count));
  return count == 0 || (count < 0 && errno != EINTR);
}

void Process::kill() const noexcept {
  if (pid_ > 0) ::kill(-pid_, SIGKILL);
}

bool Process::wait() noexcept {
  if (pid_ <= 0) return false;
  ::shutdown(socket_.get(), SHUT_WR);
  int status = 0;  // Stays so where SIGCHLD is ignored, and the kernel reaps.
  while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) continue;
  pid_ = -1;
  return status == 0;
}

std::optional<std::string> capture(std::vector<std::string> argv, const Environment& env,
                                   std::chrono::seconds limit) {
  const auto program = find_program(argv.front(), env);
  if (!program) return std::nullopt;
  argv.front() = *program;
  try {
    Process process(argv, env);
    const auto deadline = std::chrono::steady_clock::now() + limit;
    while (!process.read_for(std::chrono::milliseconds(100))) {
      if (std::chrono::steady_clock::now() > deadline) {
        process.kill();
        return std::nullopt;
      }
    }
    return process.wait() ? std::optional(process.output()) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace runbench::system
