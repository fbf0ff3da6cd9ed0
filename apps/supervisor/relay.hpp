#pragma once

#include "log_pipe.hpp"

namespace runbench::supervisor {

/// Runs an ssh client to its end, with `log` as its standard error. The client gets this process's
/// standard input, and after the first line a heartbeat every second. So the job on the other host
/// goes on while runbench is suspended, and still ends when runbench dies.
void relay(char** client, LogPipe& log);

}  // namespace runbench::supervisor
