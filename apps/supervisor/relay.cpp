#include "relay.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <string_view>
#include <tuple>

#include "system/job_exit.hpp"

namespace runbench::supervisor {
namespace {

constexpr int kHeartbeatMilliseconds = 1000;

[[noreturn]] void become_client(char** client, int input, int errors) {
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  if (::dup2(input, STDIN_FILENO) >= 0 && ::dup2(errors, STDERR_FILENO) >= 0)
    ::execv(client[0], client);
  ::dprintf(errors, "cannot start '%s': %s\n", client[0], std::strerror(errno));
  ::_exit(1);
}

/// Returns when standard input has ended, the client has exited, or a signal asks us to stop.
void forward_requests(int to_client) {
  sigset_t awaited;
  ::sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) ::sigaddset(&awaited, signal);
  std::array<pollfd, 2> watched{
      {{::signalfd(-1, &awaited, SFD_CLOEXEC), POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}}};
  std::array<char, 4096> buffer{};
  for (bool has_sent_job = false;;) {
    ::poll(watched.data(), watched.size(), kHeartbeatMilliseconds);
    if (watched[0].revents != 0) return;
    std::string_view bytes(&system::kHeartbeatByte, has_sent_job ? 1 : 0);
    if (watched[1].revents != 0) {
      const ssize_t size = ::read(STDIN_FILENO, buffer.data(), buffer.size());
      if (size <= 0) return;
      bytes = {buffer.data(), static_cast<std::size_t>(size)};
      has_sent_job |= bytes.find('\n') != std::string_view::npos;
    }
    std::ignore = ::write(to_client, bytes.data(), bytes.size());
  }
}

}  // namespace

void relay(char** client, LogPipe& log) {
  struct sigaction only_exits {};
  only_exits.sa_flags = SA_NOCLDSTOP;
  ::sigaction(SIGCHLD, &only_exits, nullptr);

  std::array<int, 2> requests{};
  const pid_t pid = ::pipe2(requests.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
  if (pid == 0) become_client(client, requests[0], log.input());
  if (pid > 0) {
    ::close(requests[0]);
    log.copy_in_background();
    forward_requests(requests[1]);
    ::close(requests[1]);
    ::waitpid(pid, nullptr, 0);
  }
  log.flush();
}

}  // namespace runbench::supervisor
