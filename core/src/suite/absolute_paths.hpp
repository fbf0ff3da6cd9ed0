// A suite that means the same from any directory.
#pragma once

#include <functional>
#include <string>

#include "suite/planner.hpp"

namespace runbench::suite {

/// The document that `planned` was made from, with its paths whole and its `cwd` stated. It has no
/// `out`, so that running it again displaces nothing.
Value with_absolute_paths(Value document, const Planned& planned, loader::Catalog& catalog);

/// Calls `visit` for each value of a plugin's path options, whether fixed or swept, and for each
/// value of a text option that names a file.
void for_each_path_option(Value& document, const Description& plugin,
                          const std::function<void(Value&)>& visit);

}  // namespace runbench::suite
