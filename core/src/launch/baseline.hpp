// What a sweep is judged against as it ends.
#pragma once

#include <optional>

#include "runbench/plugin/results.hpp"
#include "runbench/registry.hpp"
#include "suite/planner.hpp"

namespace runbench::launch {

/// The stored suite, for judging its results. Its plugin goes by name, since a path was relative to
/// another place; and `only` has done its work, whatever a baseline calls the parameters.
suite::Config judging_config(const suite::Sweep& sweep);

/// Compares with the cases as they stand, so that a mistake shows before the sweep and not after.
std::optional<Results> read_baseline(const suite::Planned& planned, Registry& registry);

}  // namespace runbench::launch
