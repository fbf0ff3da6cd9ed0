#include "logs/signals.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <string>

namespace runbench::logs {

std::span<const FatalSignal> fatal_signals() {
  using enum FatalSignal::Source;
  constexpr std::string_view kUserSignalHint =
      "the job was sent a signal that it does not handle; Slurm's --signal sends one before the "
      "time limit";
  static constexpr std::array kSignals{
      FatalSignal{SIGHUP, "SIGHUP", "Hangup", "hangup", outside,
                  "the job was ended from outside by SIGHUP, as when its terminal closes; start it "
                  "under tmux or setsid, since torchrun is not protected by nohup"},
      FatalSignal{SIGINT, "SIGINT", "Interrupt", "interrupt", outside,
                  "the job was ended from outside by SIGINT, as by Ctrl-C; run it again"},
      FatalSignal{SIGQUIT, "SIGQUIT", "Quit", "quit", outside,
                  "the job was ended from outside by SIGQUIT, as by Ctrl-\\; run it again"},
      FatalSignal{SIGILL, "SIGILL", "Illegal instruction", "illegal hardware instruction", fault,
                  "a library was built for instructions that this CPU lacks; install or build one "
                  "for this machine"},
      FatalSignal{SIGTRAP, "SIGTRAP", "Trace/breakpoint trap", "trace trap", fault,
                  "native code failed a check; PYTHONFAULTHANDLER=1 shows where"},
      FatalSignal{SIGABRT, "SIGABRT", "Aborted", "abort", abort,
                  "native code aborted; look for its message above this line, or in the other "
                  "ranks' logs"},
      FatalSignal{SIGBUS, "SIGBUS", "Bus error", "bus error", fault,
                  "shared memory may be full, or a mapped file may have changed; check /dev/shm "
                  "(docker's --shm-size), and the file system that holds the data"},
      FatalSignal{SIGFPE, "SIGFPE", "Floating point exception", "floating point exception", fault,
                  "native code divided by zero; look for an empty batch, or for libraries whose "
                  "versions do not match"},
      FatalSignal{SIGKILL, "SIGKILL", "Killed", "killed", fault,
                  "a process was killed by signal 9; see dmesg: the host may have run out of "
                  "memory"},
      FatalSignal{SIGUSR1, "SIGUSR1", "User defined signal 1", "user-defined signal 1", outside,
                  kUserSignalHint},
      FatalSignal{SIGSEGV, "SIGSEGV", "Segmentation fault", "segmentation fault", fault,
                  "native code crashed; PYTHONFAULTHANDLER=1 shows where. Check that extensions "
                  "were built for the installed framework"},
      FatalSignal{SIGUSR2, "SIGUSR2", "User defined signal 2", "user-defined signal 2", outside,
                  kUserSignalHint},
      FatalSignal{SIGALRM, "SIGALRM", "Alarm clock", "alarm", outside,
                  "a timer that the job or its wrapper set ran out; raise that limit"},
      FatalSignal{SIGTERM, "SIGTERM", "Terminated", "terminated", outside,
                  "a process was ended from outside by SIGTERM; find who sent it, such as a "
                  "scheduler, a container runtime or a script's 'kill'"},
      FatalSignal{SIGXCPU, "SIGXCPU", "CPU time limit exceeded", "cpu limit exceeded", fault,
                  "raise the limit on CPU time, 'ulimit -t'"},
      FatalSignal{SIGXFSZ, "SIGXFSZ", "File size limit exceeded", "file size limit exceeded", fault,
                  "raise the limit on file sizes, 'ulimit -f'"},
      FatalSignal{SIGSYS, "SIGSYS", "Bad system call", "invalid system call", fault,
                  "a sandbox refused a system call; check the container's seccomp profile"},
  };
  return kSignals;
}

const FatalSignal* find_signal(std::string_view spelling) {
  constexpr int kShellOffset = 128;
  const auto signals = fatal_signals();
  const auto found = std::ranges::find_if(signals, [&](const FatalSignal& signal) {
    return spelling == signal.name || spelling == signal.description || spelling == signal.in_zsh ||
           spelling == std::to_string(signal.number) ||
           spelling == std::to_string(kShellOffset + signal.number);
  });
  return found == signals.end() ? nullptr : &*found;
}

}  // namespace runbench::logs
