// A process that survives SIGKILL may hold its devices for longer than any runbench runs. The
// supervisor therefore leaves a file for each, and no run starts on those devices while it lives.
//
// The file is named PID-STARTTIME, as /proc/PID/stat gives them. It holds the value of
// `kDevicesVariable`, and if that is empty, the process may hold any device.
#pragma once

#include <cstdlib>
#include <string>

namespace runbench::system {

constexpr const char* kLockVariable = "RUNBENCH_DEVICE_LOCK";
constexpr const char* kDefaultLockFile = "/tmp/runbench-devices.lock";
/// The directory of those files has the name of the lock file with this suffix.
constexpr const char* kSurvivorsSuffix = ".survivors";

/// It tells a supervisor the machine-wide names of its job's devices, with commas between them.
constexpr const char* kDevicesVariable = "RUNBENCH_JOB_DEVICES";

inline std::string device_lock_file() {
  const char* chosen = std::getenv(kLockVariable);
  return chosen != nullptr ? chosen : kDefaultLockFile;
}

}  // namespace runbench::system
