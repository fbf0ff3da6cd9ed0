// The flags that stand for suite keys.
#pragma once

#include "arguments.hpp"
#include "runbench/plugin/description.hpp"

namespace runbench::cli {

/// The flags that shape a suite's cases and commands.
Flags suite_flags();
/// The flags that `resume` takes too.
Flags limit_flags();
/// The flags that `compare` takes too.
Flags gate_flags();

/// What those flags say, as a suite document. `--set` needs the plugin; others ignore it.
Value overrides_from(const Arguments& arguments, const Description& plugin);

}  // namespace runbench::cli
