#include "log_pipe.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <mutex>
#include <thread>

namespace runbench::supervisor {
namespace {

/// The most that Linux allows by default. If it refuses, the pipe keeps its 64 KiB.
constexpr int kCapacity = 1 << 20;

/// After copying less than this, the thread pauses, so that the job's next writes wake nobody.
constexpr std::size_t kSmallBatch = 16384;
constexpr std::chrono::milliseconds kPause(5);

using Chunk = std::array<char, 65536>;

/// This mutex is not in shared memory, where a killed process would leave it locked.
std::mutex copying;

}  // namespace

LogPipe::LogPipe(int log) : log_(log) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return;
  output_ = ends[0];
  input_ = ends[1];
  ::fcntl(output_, F_SETFL, O_NONBLOCK);
  ::fcntl(output_, F_SETPIPE_SZ, kCapacity);
  size_ = static_cast<double>(std::max<off_t>(::lseek(log_, 0, SEEK_END), 0));
}

void LogPipe::copy_in_background() {
  std::thread([this] {
    for (pollfd readable{output_, POLLIN, 0};;) {
      ::poll(&readable, 1, -1);
      if (copy(error_ == 0 && !is_full()) < kSmallBatch) std::this_thread::sleep_for(kPause);
    }
  }).detach();
}

std::size_t LogPipe::waiting_bytes() const {
  int count = 0;
  ::ioctl(output_, FIONREAD, &count);
  return static_cast<std::size_t>(count);
}

bool LogPipe::is_full() const {
  pollfd writable{input_, POLLOUT, 0};
  return ::poll(&writable, 1, 0) == 0;
}

/// Returns how many bytes have left the pipe. If `may_wait` is set, bytes that could not be
/// written stay in the pipe.
std::size_t LogPipe::copy(bool may_wait) {
  const std::scoped_lock lock(copying);
  const std::size_t total = waiting_bytes();
  for (std::size_t done = 0; done < total;) {
    const long moved = move_to_log(total - done);
    if (moved <= 0) {
      was_delayed_ = true;
      if (may_wait) return done;
      drop(total - done, moved < 0 ? errno : EIO);
      break;
    }
    done += static_cast<std::size_t>(moved);
    size_ += static_cast<double>(moved);
  }
  return total;
}

/// Returns the same as `write`.
long LogPipe::move_to_log(std::size_t count) {
  ::lseek(log_, 0, SEEK_END);
  const long spliced = ::splice(output_, nullptr, log_, nullptr, count, SPLICE_F_NONBLOCK);
  if (spliced >= 0 || (errno != EINVAL && errno != ENOSYS)) return spliced;

  // This file system has no `splice`. The chunk counts as lost until it has been written.
  const int earlier = error_.exchange(EIO);
  Chunk chunk{};
  const long size = ::read(output_, chunk.data(), std::min(count, chunk.size()));
  for (long done = 0; done < size;) {
    const long written = ::write(log_, chunk.data() + done, static_cast<std::size_t>(size - done));
    if (written <= 0) {
      error_ = errno;
      return size;
    }
    done += written;
  }
  error_ = earlier;
  return size;
}

void LogPipe::drop(std::size_t count, int error) {
  error_ = error;
  Chunk chunk{};
  for (long size = 1; count > 0 && size > 0; count -= static_cast<std::size_t>(size))
    size = std::max(::read(output_, chunk.data(), std::min(count, chunk.size())), 0L);
}

}  // namespace runbench::supervisor
