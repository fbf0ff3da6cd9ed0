// Computes the results of a result directory again from its raw logs.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "store/sources.hpp"

namespace runbench::store {

/// Returns the results that the logs give today. If the request names a plugin and options, as when
/// a pattern was wrong, those replace the stored way of reading.
Results reparse(const std::filesystem::path& root, const ReadRequest& request);

/// Adds the series of these metrics to runs that lack them, if the results come from a result
/// directory that still exists.
void add_curves(Results& results, const std::vector<std::string>& metrics,
                loader::Catalog& catalog);

}  // namespace runbench::store
