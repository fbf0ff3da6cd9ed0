#include "events.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <string_view>

#include <fcntl.h>
#include <sys/wait.h>
#include <cstdio>
#include <cstring>
#include <tuple>
#include "process_tree.hpp"

namespace runbench::supervisor {
namespace {

using system::Ending;

constexpr int kHeartbeatMilliseconds = 1000;

[[noreturn]] void become_client(char** client, int input, int errors) {
  const sigset_t none = set_of({});
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  if (::dup2(input, STDIN_FILENO) >= 0 && ::dup2(errors, STDERR_FILENO) >= 0)
    ::execv(client[0], client);
  ::dprintf(errors, "cannot start '%s': %s\n", client[0], std::strerror(errno));
  ::_exit(1);
}

/// Returns when standard input has ended, the client has exited, or a signal asks us to stop.
void forward_requests(int to_client) {
  const sigset_t awaited = set_of({SIGCHLD, SIGTERM, SIGINT, SIGHUP});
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

Events::Events(double silence)
    : silence_(silence > 0 ? silence : HUGE_VAL), last_heard_(now_seconds()) {
  const sigset_t set = set_of({SIGCHLD, SIGCONT, SIGTERM, SIGINT, SIGHUP});
  signals_ = ::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

std::optional<Ending> Events::wait(double seconds) {
  constexpr double kLongest = 3600;
  seconds = std::clamp(std::min(seconds, last_heard_ + silence_ - now_seconds()), 0.0, kLongest);
  std::array<pollfd, 2> watched{{{signals_, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}}};
  const double due = now_seconds() + seconds;
  ::poll(watched.data(), watched.size(), static_cast<int>(std::ceil(seconds * 1000)));

  // A cgroup is frozen and thawed with no signal, so a long delay counts by itself.
  constexpr double kLongestSchedulingDelay = 2;
  const double delay = std::max(now_seconds() - due, 0.0);
  frozen_seconds_ = delay > kLongestSchedulingDelay ? delay : 0;
  for (signalfd_siginfo info{}; ::read(signals_, &info, sizeof info) > 0;) {
    if (info.ssi_signo == SIGCONT) {
      frozen_seconds_ = delay;
    } else if (info.ssi_signo != SIGCHLD) {
      return Ending::cancelled;
    }
  }
  if (watched[1].revents != 0) return read_requests();
  return now_seconds() - last_heard_ >= silence_ ? std::optional(Ending::cancelled) : std::nullopt;
}

/// Reports of a stall that piled up while this process was stopped count as one.
std::optional<Ending> Events::read_requests() {
  std::array<char, 65536> buffer{};
  const ssize_t size = ::read(STDIN_FILENO, buffer.data(), buffer.size());
  if (size <= 0) return Ending::cancelled;
  last_heard_ = now_seconds();
  std::optional<Ending> ending;
  for (const char request : std::string_view(buffer.data(), static_cast<std::size_t>(size))) {
    if (request == system::kStallByte) {
      ending = Ending::stalled;
    } else if (request != system::kHeartbeatByte) {
      return Ending::cancelled;
    }
  }
  return ending;
}

}  // namespace runbench::supervisor
