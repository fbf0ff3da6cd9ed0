// The lock file stays empty. Each device has a range of offsets in it, chosen by a hash of the
// device's name, and a sweep locks the start of that range. The length of the lock encodes the
// sweep's pid, because the kernel reports no pid for the lock of an open file description.
#include "devices/reservation.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>

#include "formats/text.hpp"
#include "runbench/plugin/scanner.hpp"
#include "system/process.hpp"
#include "system/survivors.hpp"
#include "system/wait_until.hpp"

namespace runbench::devices {
namespace {

using system::kLockVariable;

constexpr off_t kPidLimit = off_t{1} << 22;
constexpr off_t kRangeSize = off_t{1} << 31;
constexpr std::uint64_t kRanges = std::uint64_t{1} << 31U;

/// Combines the pid with some bits of its namespace, because containers that share the file reuse
/// pids.
off_t holder_number(pid_t pid) {
  struct stat space {};
  ::stat("/proc/self/ns/pid", &space);
  return static_cast<off_t>(space.st_ino % (kRangeSize / kPidLimit)) * kPidLimit + pid;
}

pid_t parent_of(pid_t pid) {
  std::ifstream status(fmt::format("/proc/{}/status", pid));
  for (std::string line; std::getline(status, line);) {
    if (const auto parent = scan::after(line, "PPid:")) return std::stoi(std::string(*parent));
  }
  return 0;
}

bool is_ancestor(off_t holder) {
  for (pid_t pid = ::getppid(); pid > 0; pid = parent_of(pid)) {
    if (holder_number(pid) == holder) return true;
  }
  return false;
}

/// Linux refuses `O_CREAT` on another user's file in /tmp, so an existing file is opened without
/// it.
formats::Descriptor open_lock_file(const std::string& path) {
  constexpr int kFlags = O_RDWR | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC;
  formats::Descriptor file(::open(path.c_str(), kFlags | O_CREAT | O_EXCL, 0666));
  if (file) {
    ::fchmod(file.get(), 0666);
    return file;
  }
  const auto opens = [&] {
    file = formats::Descriptor(::open(path.c_str(), kFlags));
    return static_cast<bool>(file);
  };
  // Another user may have just created it, and not yet changed its mode.
  if (errno != EEXIST || !system::wait_until(opens, std::chrono::seconds(1))) {
    throw Error(formats::file_error("reserve devices in", path).what(),
                fmt::format("all users must be able to write that file; {} names another one",
                            kLockVariable));
  }
  ::futimens(file.get(), nullptr);  // Systems delete old files from /tmp.
  return file;
}

/// Locks the device, or returns the pid of the process that holds it. If the holder is an ancestor,
/// this runbench is inside the holder's job, and competes only with the other sweeps in that job.
std::optional<pid_t> lock_or_find_holder(const formats::Descriptor& file, std::string name) {
  while (true) {
    struct flock range {};
    range.l_type = F_WRLCK;
    range.l_start = static_cast<off_t>(formats::stable_hash(name) % kRanges) * kRangeSize;
    range.l_len = holder_number(::getpid());
    if (::fcntl(file.get(), F_OFD_SETLK, &range) == 0) return std::nullopt;
    if (errno != EAGAIN || ::fcntl(file.get(), F_OFD_GETLK, &range) != 0) {
      throw Error(formats::file_error("reserve", name).what(),
                  fmt::format("set {} to a file on a local disk", kLockVariable));
    }
    if (range.l_type == F_UNLCK) continue;
    if (!is_ancestor(range.l_len)) return static_cast<pid_t>(range.l_len % kPidLimit);
    name += fmt::format(" under {}", range.l_len);
  }
}

}  // namespace

std::optional<formats::Descriptor> reserve(const DeviceNames& devices, Observer& observer,
                                           const std::stop_token& stop) {
  if (devices.empty()) return formats::Descriptor();
  const std::string path = system::device_lock_file();

  std::optional<formats::Descriptor> reserved;
  std::optional<pid_t> awaited;
  const auto try_to_reserve = [&] {
    formats::Descriptor file = open_lock_file(path);
    for (const auto& [name, id] : devices) {  // All sweeps try them in the same order.
      const std::optional<pid_t> holder = lock_or_find_holder(file, name);
      if (!holder) continue;
      if (std::exchange(awaited, holder) != holder) {
        observer.note(fmt::format("waiting for device {}, which another runbench is using (pid {})",
                                  id, *holder));
      }
      return false;
    }
    reserved = std::move(file);
    return true;
  };
  system::wait_until([&] { return stop.stop_requested() || try_to_reserve(); },
                     std::chrono::days(365));
  return reserved;
}

std::string list_of(const DeviceNames& devices) {
  std::vector<std::string> names;
  for (const auto& [name, id] : devices) names.push_back(name);
  return formats::join(names, ",");
}

/// A zombie counts if it has threads left, as a process that hangs in a driver does.
std::string survivors_script() {
  return fmt::format(R"sh(for file in "${{{}-{}}}"{}/*-*; do
  name=${{file##*/}}
  [ -f "$file" ] && set -- $(sed 's/.*) //' "/proc/${{name%-*}}/stat" 2>/dev/null) &&
    [ "${{20-}}" = "${{name#*-}}" ] && [ "$1${{18}}" != Z1 ] &&
    printf 'runbench-survivor\t%s\t%s\t%s\n' "${{name%-*}}" "$file" "$(cat "$file")"
done; true)sh",
                     kLockVariable, system::kDefaultLockFile, system::kSurvivorsSuffix);
}

std::optional<Error> find_survivor(const std::string& output, const DeviceNames& devices) {
  for (const std::string& line : formats::split_list(output, "\n")) {
    std::vector<std::string> cells = formats::split_list(line, "\t");
    cells.resize(4);
    if (cells[0] != "runbench-survivor") continue;
    const std::vector<std::string> held = formats::split_list(cells[3], ",");
    const auto is_wanted = [&](const std::string& name) { return devices.contains(name); };
    if (!held.empty() && !devices.empty() && std::ranges::none_of(held, is_wanted)) continue;
    return Error(
        fmt::format("process {} of an earlier job survived SIGKILL, and may still hold a device "
                    "that this run needs",
                    cells[1]),
        fmt::format("wait until it ends, or choose other --devices; if it holds none, delete {}",
                    cells[2]));
  }
  return std::nullopt;
}

void check_has_no_survivor(const DeviceNames& devices) {
  std::error_code ignored;
  if (!std::filesystem::exists(system::device_lock_file() + system::kSurvivorsSuffix, ignored))
    return;
  const auto output = system::capture({"/bin/sh", "-c", survivors_script()});
  if (const auto survivor = find_survivor(output.value_or(""), devices))
    throw Error(fmt::format("{}; {}", survivor->what(), survivor->hint()));
}

}  // namespace runbench::devices
