// Rewrites a suite so that it means the same from any directory.
#pragma once

#include <functional>

#include "suite/planner.hpp"

namespace runbench::suite {

/// Returns the document that `planned` was made from, with absolute paths and an explicit `cwd`. It
/// has no `out`, so running it again does not move earlier results aside.
Value with_absolute_paths(Value document, const Planned& planned, loader::Catalog& catalog);

/// Calls `visit` for each value of a plugin's path options, whether fixed or swept, and for each
/// value of a text option that names a file.
void for_each_path_option(Value& document, const Description& plugin,
                          const std::function<void(Value&)>& visit);

}  // namespace runbench::suite
