#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "history/sqlite.hpp"
#include "runbench/history.hpp"

namespace runbench::history {

/// One metric of one case, in the unit and from the source of its newest value.
struct Record {
  Trend trend;                ///< Only its name, unit, direction, entries and values.
  std::string source;         ///< See `source_of`.
  double runs_per_entry = 1;  ///< The harmonic mean, by which the values' variance goes.
  bool is_partial = false;    ///< Values in another unit or from another source were left out.
};

/// Reads a history file. Writers wait while it lives.
class Archive {
 public:
  /// Sees the `last` entries, or with 0 all, of those whose digest is not `except`.
  explicit Archive(const std::filesystem::path& file, std::size_t last = 0,
                   const std::string& except = {});

  /// Oldest first. Every entry below is an index into these.
  const std::vector<HistoryEntry>& entries() const { return entries_; }
  std::string plugin() const;
  std::vector<std::string> metrics() const;
  std::vector<Gate> gates(std::size_t entry) const;
  Value provenance(std::size_t entry) const;

  /// In the order in which they first came, without trends.
  std::vector<CaseHistory> cases() const;
  Value settings(const std::string& case_id, std::size_t entry) const;
  /// Nothing if the metric has no value.
  std::optional<Record> record(const std::string& case_id, const std::string& metric) const;

 private:
  Value document(const char* sql, std::initializer_list<Cell> cells) const;
  Record read_series(const std::vector<std::int64_t>& series) const;

  std::string file_;
  Connection database_;
  std::vector<HistoryEntry> entries_;
  std::vector<std::int64_t> rows_;                         ///< Of each entry.
  std::int64_t lowest_row_ = 0;                            ///< Spares reading the older figures.
  std::unordered_map<std::int64_t, std::size_t> indices_;  ///< Of each such row.
};

}  // namespace runbench::history
