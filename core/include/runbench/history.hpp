// A suite's results over time, kept in an SQLite file.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runbench/api.hpp"
#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/results.hpp"
#include "runbench/registry.hpp"
#include "runbench/suite.hpp"

namespace runbench {

/// One set of results, such as a night's.
struct HistoryEntry {
  std::string time;       ///< UTC, as in `2026-03-01T02:00:00Z`.
  std::string commit;     ///< Empty if it is not known.
  std::string directory;  ///< Where the results were when they were added, if in a directory.
};

/// A lasting step in a trend.
struct ChangePoint {
  /// Indices into `History::entries`: the last at the old level, and the first at the new.
  std::size_t before = 0;
  std::size_t after = 0;
  /// The same, as far apart as the noise demands. Their commits are the range in which to look.
  std::size_t from = 0;
  std::size_t to = 0;
  double base = 0;  ///< The fitted levels at `before` and `after`.
  double candidate = 0;
  std::optional<double> change;      ///< candidate / base - 1; nothing from a base of 0.
  Verdict verdict = Verdict::worse;  ///< Or `better`.
  /// What else differs between `from` and `to`: provenance, and the case's settings.
  std::vector<Difference> differences;
};

/// One metric of one case. The three vectors have the same length, of 1 or more.
struct Trend {
  std::string metric;
  std::string unit;
  std::optional<Better> better;
  std::vector<std::size_t> entries;  ///< Ascending indices into `History::entries`.
  std::vector<double> values;        ///< The mean of each entry's runs that passed.
  std::vector<double> levels;        ///< The fitted line, which jumps at the change points.
  /// The values' standard deviation about that line, as a fraction; nothing if they are too few.
  std::optional<double> noise;
  /// The line's gradual change from end to end, as a fraction, if that exceeds the margin.
  std::optional<double> drift;
  std::vector<ChangePoint> change_points;
};

struct CaseHistory {
  std::string id;
  Value params;
  std::vector<std::size_t> failures;  ///< The entries in which a run of it failed.
  std::vector<Trend> trends;          ///< One for each gated metric that has a value.
};

struct History {
  std::string plugin;
  std::vector<HistoryEntry> entries;  ///< Oldest first.
  std::vector<CaseHistory> cases;
  std::vector<std::string> warnings;
  NextStep next;
};

/// Replaces what the results' provenance says, where it is not empty.
struct HistoryStamp {
  std::string time;  ///< `2026-03-01`, or that with a time of day in ISO 8601.
  std::string commit;
};

enum class HistoryAddition {
  added,
  updated,  ///< The same sweep was there with fewer runs, or under another stamp.
  unchanged,
};

/// Creates the file if need be. Several processes may add at once.
RUNBENCH_API HistoryAddition add_to_history(const std::filesystem::path& file,
                                            const Results& results, const HistoryStamp& stamp = {});
/// The same for what `read_results` finds at each path, in one transaction: all are added, or none.
RUNBENCH_API std::vector<HistoryAddition> add_to_history(
    const std::filesystem::path& file, const std::vector<std::filesystem::path>& paths,
    const Suite& suite, Registry& registry, const HistoryStamp& stamp = {});

/// The trends of the `last` entries, or with 0 of all. Of the suite, `gates` and `margin` adjust
/// the newest entry's gates, and `only` chooses cases.
RUNBENCH_API History read_history(const std::filesystem::path& file, const Suite& suite = {},
                                  std::size_t last = 0);

/// A history in one of the built-in formats that can show it.
RUNBENCH_API std::string report(const History& history, const std::string& format);

}  // namespace runbench
