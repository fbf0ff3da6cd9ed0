#pragma once

#include "recording.hpp"
#include "runbench/plugin/log_parser.hpp"

namespace runbench::trackers {

/// Reports each tag under its own name, the shared metrics, and how the run ended. `fields` maps
/// the name of a shared metric to the tag that the user chose for it.
void add_samples(Recording recording, const Value& fields, Samples& out);

}  // namespace runbench::trackers
