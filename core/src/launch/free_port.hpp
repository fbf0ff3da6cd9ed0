#pragma once

namespace runbench::launch {

/// A TCP port that nothing on this machine is bound to right now.
int free_port();

}  // namespace runbench::launch
