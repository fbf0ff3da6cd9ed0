#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "history/database.hpp"
#include "runbench/history.hpp"

namespace runbench::history {

/// The values of one metric of one case that have the same unit and source as its newest value.
struct StoredTrend {
  Trend trend;                ///< Only the name, unit, direction, entries and values are set.
  std::string source;         ///< See `source_of`.
  double runs_per_entry = 1;  ///< The harmonic mean of the number of runs in each entry.
  bool is_partial = false;    ///< Values in another unit or from another source were left out.
};

/// Reads a history file. Writers must wait until the reader is destroyed.
class Reader {
 public:
  /// Reads the `last` entries, or all if that is 0, apart from the one whose digest is `except`.
  explicit Reader(const std::filesystem::path& file, std::size_t last = 0,
                  const std::string& except = {});

  /// Returns the entries, oldest first. Each `entry` parameter below is an index into them.
  const std::vector<HistoryEntry>& entries() const { return entries_; }
  std::string plugin() const;
  std::vector<std::string> metrics() const;
  std::vector<Gate> gates(std::size_t entry) const;
  Value provenance(std::size_t entry) const;

  /// Returns the cases, without their trends, in the order in which they were first added.
  std::vector<CaseHistory> cases() const;
  Value settings(const std::string& case_id, std::size_t entry) const;
  /// Returns nothing if the metric has no value.
  std::optional<StoredTrend> trend(const std::string& case_id, const std::string& metric) const;

 private:
  Value document(const char* sql, std::initializer_list<Cell> cells) const;
  StoredTrend read_series(const std::vector<std::int64_t>& series) const;

  std::string file_;
  Connection database_;
  std::vector<HistoryEntry> entries_;
  std::vector<std::int64_t> rows_;  ///< The row id of each entry.
  std::int64_t lowest_row_ = 0;     ///< Figures of earlier rows need not be read.
  std::unordered_map<std::int64_t, std::size_t> indices_;  ///< Maps a row id to its entry.
};

}  // namespace runbench::history
