// System calls that are newer than the oldest supported kernel headers, RHEL 8's. Their numbers are
// the same on x86-64, AArch64, POWER and RISC-V. Each caller has a fallback for a kernel that lacks
// the call.
#pragma once

#include <sys/syscall.h>

#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424  // NOLINT(*-macro-*,*-naming): glibc's name.
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434  // NOLINT(*-macro-*,*-naming)
#endif
#ifndef SYS_close_range
#define SYS_close_range 436  // NOLINT(*-macro-*,*-naming)
#endif
#ifndef SYS_landlock_create_ruleset
#define SYS_landlock_create_ruleset 444  // NOLINT(*-macro-*,*-naming)
#define SYS_landlock_add_rule 445        // NOLINT(*-macro-*,*-naming)
#define SYS_landlock_restrict_self 446   // NOLINT(*-macro-*,*-naming)
#endif

namespace runbench::system {

/// CLOSE_RANGE_CLOEXEC of <linux/close_range.h>.
constexpr unsigned kCloseRangeCloexec = 1U << 2;

}  // namespace runbench::system
