#pragma once

#include <atomic>
#include <csignal>
#include <stop_token>
#include <thread>

namespace runbench::cli {

/// While it exists, Ctrl-C, SIGTERM and SIGHUP request a stop, and a second one exits at once; the
/// supervisor then ends the job by itself. Create it before any other thread. From then on, a
/// crash prints how to resume.
class Interruption {
 public:
  Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  std::stop_token token() const { return source_.get_token(); }

  /// From now on SIGHUP exits at once, so that a lost terminal does not cancel Slurm's jobs.
  static void exit_on_hangup();

  /// Returns 128 plus the number of the signal if there was one, as a shell does, or else `code`.
  int exit_code(int code) const;

 private:
  void listen();

  sigset_t signals_{};
  sigset_t earlier_mask_{};
  std::stop_source source_;
  std::atomic<int> received_ = 0;
  std::thread listener_;
};

}  // namespace runbench::cli
