// Computes the results of a result directory again from its raw logs.
#pragma once

#include <filesystem>

#include "store/sources.hpp"

namespace runbench::store {

/// Returns the results that the logs give today. If the request names a plugin and options, as when
/// a pattern was wrong, those replace the stored way of reading.
Results reparse(const std::filesystem::path& root, const ReadRequest& request);

}  // namespace runbench::store
