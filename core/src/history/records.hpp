// Writes what a history keeps besides figures: findings, acceptances and curves.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "history/database.hpp"
#include "history/identity.hpp"

namespace runbench::history {

/// Stores what the results' comparison with a history found, in place of the entry's earlier
/// findings. Returns whether that changed the file.
bool store_findings(const Connection& database, std::int64_t entry, const Results& results);

/// Stores the curves that gates on every step need. Of each curve, the file keeps only the first,
/// the newest and those that were accepted.
void store_curves(const Connection& database, std::int64_t entry, const Results& results);

/// The entries from `first_row` to `row` are the accepted level of the series.
struct Acceptance {
  SeriesKey series;
  std::int64_t row = 0;
  std::int64_t first_row = 0;
};

void store_acceptances(const std::filesystem::path& file, std::span<const Acceptance> acceptances);

}  // namespace runbench::history
