#include "interruption.hpp"

#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <string_view>
#include <tuple>

namespace runbench::cli {
namespace {

constexpr int kSignalBase = 128;
constexpr int kWakeSignal = SIGURG;

/// `timeout` signals its child and then its group, which is one request and not two.
constexpr std::chrono::milliseconds kRepeatWindow(200);

std::atomic<bool> exits_on_hangup = false;

sighandler_t handler_of(int signal) {
  struct sigaction action {};
  ::sigaction(signal, nullptr, &action);
  return action.sa_handler;
}

void report_crash(int signal) {
  constexpr std::string_view kMessage =
      "\nrunbench: error: runbench has crashed, perhaps in a plugin\n"
      "  hint: finished runs and their logs are kept; to continue: runbench resume DIR\n";
  std::ignore = ::write(STDERR_FILENO, kMessage.data(), kMessage.size());
  ::signal(signal, SIG_DFL);
  ::raise(signal);
}

}  // namespace

Interruption::Interruption() {
  ::sigemptyset(&signals_);
  for (const int signal : {SIGINT, SIGTERM, kWakeSignal}) ::sigaddset(&signals_, signal);
  if (handler_of(SIGHUP) != SIG_IGN) ::sigaddset(&signals_, SIGHUP);  // Honour nohup.
  ::pthread_sigmask(SIG_BLOCK, &signals_, &earlier_mask_);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) {
    if (handler_of(signal) == SIG_DFL)
      ::signal(signal, report_crash);  // It keeps a sanitizer's own.
  }
  listener_ = std::thread([this] { listen(); });
}

Interruption::~Interruption() {
  ::pthread_kill(listener_.native_handle(), kWakeSignal);
  listener_.join();
  ::pthread_sigmask(SIG_SETMASK, &earlier_mask_, nullptr);
}

void Interruption::listen() {
  std::chrono::steady_clock::time_point first;
  for (int signal = 0; ::sigwait(&signals_, &signal) == 0 && signal != kWakeSignal;) {
    const auto now = std::chrono::steady_clock::now();
    if (signal == SIGHUP && exits_on_hangup && received_ == 0) std::_Exit(kSignalBase + signal);
    if (received_ == 0) {
      first = now;
      received_ = signal;
      source_.request_stop();
    } else if (now - first > kRepeatWindow) {
      std::_Exit(kSignalBase + signal);
    }
  }
}

void Interruption::exit_on_hangup() { exits_on_hangup = true; }

int Interruption::exit_code(int code) const {
  return received_ != 0 ? kSignalBase + received_ : code;
}

}  // namespace runbench::cli
