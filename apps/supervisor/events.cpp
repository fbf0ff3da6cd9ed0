#include "events.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <string_view>

#include "process_tree.hpp"

namespace runbench::supervisor {

using system::Ending;

Events::Events(double silence)
    : silence_(silence > 0 ? silence : HUGE_VAL), last_heard_(now_seconds()) {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int signal : {SIGCHLD, SIGCONT, SIGTERM, SIGINT, SIGHUP}) ::sigaddset(&set, signal);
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
