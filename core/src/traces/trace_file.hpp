// Reads a PyTorch profiler trace into compact events. The file streams, so the memory that is
// needed follows the number of events, at 32 bytes each, and not the size of the file.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/error.hpp"
#include "traces/names.hpp"

namespace runbench::traces {

/// A double cannot hold the microseconds since 1970 with three decimals.
using Nanoseconds = std::int64_t;

inline constexpr std::size_t kMostEvents = 200'000'000;
inline constexpr std::size_t kMostNameBytes = std::size_t{256} << 20U;

/// An index into `Trace::names`.
using NameId = std::uint32_t;
inline constexpr NameId kNoName = 0;

struct TraceEvent {
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  /// A launch and its kernels share this number, which rises from launch to launch. 0 means none.
  std::uint32_t correlation = 0;
  NameId name = kNoName;
  /// On the host, this is the thread, counted from 0. On a device, it is the name of the
  /// collective, if the trace gives one.
  std::uint32_t owner = 0;
  EventKind kind = EventKind::ignored;
};

struct Trace {
  std::vector<std::string> names{""};
  /// Both are sorted by start, with an enclosing event before the events inside it.
  std::deque<TraceEvent> host;
  std::deque<TraceEvent> device;
  std::size_t threads = 0;
  std::size_t invalid_events = 0;  ///< They have a negative duration, and were left out.

  std::string device_name;
  std::optional<std::int64_t> rank;
  std::optional<std::int64_t> world_size;
  std::optional<std::int64_t> last_step;  ///< The last whole step, if the probe wrote the trace.
  std::optional<double> cpu_wait;         ///< The probe's measure of `StepProfile::cpu_wait`.
  std::map<std::string, std::string> versions;  ///< Of CUDA, NCCL and the like.
};

/// The file is not meant to be a trace. Unlike a damaged trace, it may be skipped in a folder.
class NotATrace : public Error {
 public:
  using Error::Error;
};

/// Reads a file that may be compressed. Throws unless it is a whole trace with events in it.
Trace read_trace(const std::filesystem::path& path);
/// Does the same with the bytes that `read` returns, until it returns none.
Trace read_trace(std::function<std::string_view()> read, const std::string& source);

}  // namespace runbench::traces
