#pragma once

#include <atomic>
#include <cstddef>

namespace runbench::supervisor {

/// The pipe through which a job writes to its log. If the job had the file itself, it would erase
/// the log by opening `/dev/stderr`, and nobody would learn of a write that failed.
///
/// The pipe is the only buffer. So if this object is in shared memory and the process that copies
/// is killed, the other process goes on with no byte lost. While the disk is full, the output waits
/// in the pipe. Once the pipe is full too, the output is dropped, so that the job never waits.
class LogPipe {
 public:
  /// `log` must not be in append mode, which `splice` refuses.
  explicit LogPipe(int log);

  /// Returns the end that the job writes to, which is negative if there is no pipe.
  int input() const { return input_; }

  /// Starts a thread that copies the output until this process exits.
  void copy_in_background();
  /// Copies all that the job has written so far.
  void flush() { copy(false); }

  /// Returns the size that the log should have.
  double size() const { return size_; }
  /// Returns the `errno` of the failure that lost output, or 0 if none was lost.
  int error() const { return error_; }
  /// Returns whether output has had to wait for the disk since the last call.
  bool was_delayed() { return was_delayed_.exchange(false); }

 private:
  std::size_t waiting_bytes() const;
  bool is_full() const;
  std::size_t copy(bool may_wait);
  long move_to_log(std::size_t count);
  void drop(std::size_t count, int error);

  int log_;
  int input_ = -1;
  int output_ = -1;
  std::atomic<double> size_ = 0;
  std::atomic<int> error_ = 0;
  std::atomic<bool> was_delayed_ = false;
};

}  // namespace runbench::supervisor
