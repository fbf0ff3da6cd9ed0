#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "history/database.hpp"
#include "history/identity.hpp"
#include "runbench/history.hpp"

namespace runbench::history {

/// The values of one metric of one case that have the same source as its newest value, in that
/// value's unit.
struct StoredTrend {
  Trend trend;                ///< Only the name, unit, direction, entries and values are set.
  std::string source;         ///< See `source_of`.
  double runs_per_entry = 1;  ///< The harmonic mean of the number of runs in each entry.
  bool is_partial = false;    ///< Values in another unit or from another source were left out.

  Figure newest_figure() const;
};

/// Reads a history file. Writers must wait until the reader is destroyed.
class Reader {
 public:
  /// Reads the `last` entries, or all if that is 0, apart from the one whose digest is `except`.
  explicit Reader(const std::filesystem::path& file, std::size_t last = 0,
                  const std::string& except = {});

  /// Returns the entries, oldest first. Each `entry` parameter below is an index into them.
  const std::vector<HistoryEntry>& entries() const { return entries_; }
  /// Returns the entry that holds these results, or an earlier or later state of their sweep.
  std::optional<std::size_t> entry_of(const Results& results) const;
  std::int64_t row(std::size_t entry) const { return rows_.at(entry); }
  std::string plugin() const;
  /// Throws an error at that place if the history holds the results of another plugin.
  void check_plugin(const std::string& name, const Location& where) const;
  std::vector<std::string> metrics() const;
  std::vector<Gate> gates(std::size_t entry) const;
  Value provenance(std::size_t entry) const;

  /// Returns the cases, without their trends, in the order in which they were first added.
  std::vector<CaseHistory> cases() const;
  Value settings(const std::string& case_id, std::size_t entry) const;
  std::set<std::string> case_names(std::size_t entry) const;
  /// Returns a run that passed, with no figures. It has the steps and facts of the case's first
  /// run, unless release 0.1 stored the entry.
  RunResult blank_run(const std::string& case_id, std::size_t entry) const;
  /// Returns the case's facts whose names start with the prefix, by the entries that have any.
  std::map<std::size_t, std::map<std::string, std::string>> facts(const std::string& case_id,
                                                                  const std::string& prefix) const;
  /// Returns nothing if the metric has no value in the entries before `end`.
  std::optional<StoredTrend> trend(const std::string& case_id, const std::string& metric,
                                   std::size_t end = SIZE_MAX) const;

  /// Returns what reruns or later nights found, by entry.
  std::map<std::size_t, Finding> findings(const SeriesKey& series) const;
  /// Returns the first entry of each accepted level, by the entry on which it was accepted.
  std::map<std::size_t, std::size_t> acceptances(const SeriesKey& series) const;
  std::map<std::string, Curve> curves(const std::string& case_id, std::size_t entry) const;
  /// Returns the curves that were last accepted up to that entry, or else the first ones.
  std::map<std::string, Curve> accepted_curves(const std::string& case_id, std::size_t entry) const;

 private:
  Value document(const char* sql, std::initializer_list<Cell> cells) const;
  std::optional<std::size_t> entry_in_row(std::int64_t row) const;
  /// Joins the series, each of which is given with the factor that converts its unit.
  StoredTrend read_series(const std::map<std::int64_t, double>& series, std::size_t end) const;

  std::string file_;
  Connection database_;
  std::vector<HistoryEntry> entries_;
  std::vector<std::int64_t> rows_;  ///< The row id of each entry.
  std::int64_t lowest_row_ = 0;     ///< Figures of earlier rows need not be read.
  std::unordered_map<std::int64_t, std::size_t> indices_;  ///< Maps a row id to its entry.
};

}  // namespace runbench::history
