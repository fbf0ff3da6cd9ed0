// A container's seccomp filter may deny any of the newer system calls that runbench uses.
#include <unistd.h>

#include <thread>

#include "cli/shell_jobs.hpp"
#include "support/seccomp.hpp"
#include "system/system_calls.hpp"

namespace runbench::test {
namespace {

using DeniedSystemCalls = ShellJobs;

TEST_F(DeniedSystemCalls, ATimeoutStillEndsTheWholeJob) {
  for (const unsigned call : {SYS_pidfd_send_signal, SYS_pidfd_open, SYS_close_range}) {
    SCOPED_TRACE(call);
    const std::string name = std::to_string(call);
    const Words arguments = job(R"(setsid sleep 100 & printf '%s\n' $! $$ > $1; wait)",
                                {"--timeout", "2", "--out", "out-" + name}, {name});
    // The filter binds only this thread, and the runbench that it starts.
    std::jthread([&] {
      ASSERT_TRUE(deny_system_calls({call}));
      ASSERT_EQ(::syscall(call, -1, -2, 0, 0), -1);
      ASSERT_EQ(errno, EPERM);
      EXPECT_EQ(run_of(json_of(arguments, 3))["failure"]["kind"], "timeout");
    }).join();
    EXPECT_EQ(lines(name).size(), 2);
    EXPECT_THAT(survivors(name), IsEmpty());
  }
}

}  // namespace
}  // namespace runbench::test
