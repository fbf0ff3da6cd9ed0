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
  std::string directory;  ///< The result directory that was added, if it was one.
};

/// A lasting step in a trend.
struct ChangePoint {
  /// Indices into `History::entries`: the last entry at the old level, and the first at the new.
  std::size_t before = 0;
  std::size_t after = 0;
  /// The same indices, widened to 95% confidence. The cause lies between these entries' commits.
  std::size_t from = 0;
  std::size_t to = 0;
  double base = 0;  ///< The fitted levels at `before` and `after`.
  double candidate = 0;
  std::optional<double> change;      ///< candidate / base - 1, unless the base is 0.
  Verdict verdict = Verdict::worse;  ///< Either `worse` or `better`.
  /// The differences in provenance and in the case's settings between `from` and `to`.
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
  /// The relative standard deviation of the values about that line. It needs three values.
  std::optional<double> noise;
  /// The line's relative change apart from the change points, if that exceeds the margin.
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

/// Each member that is not empty replaces the value in the results' provenance.
struct HistoryStamp {
  std::string time;  ///< `2026-03-01`, or that with a time of day in ISO 8601.
  std::string commit;
};

enum class HistoryAddition {
  added,
  updated,  ///< The history had this sweep with fewer runs, or with another stamp.
  unchanged,
};

/// Adds the results, and creates the file if it is missing. Several processes may add at once.
RUNBENCH_API HistoryAddition add_to_history(const std::filesystem::path& file,
                                            const Results& results, const HistoryStamp& stamp = {});
/// Adds the results that `read_results` finds at each path. Either all are added, or none is.
RUNBENCH_API std::vector<HistoryAddition> add_to_history(
    const std::filesystem::path& file, const std::vector<std::filesystem::path>& paths,
    const Suite& suite, Registry& registry, const HistoryStamp& stamp = {});

/// A regression whose level has become the accepted one.
struct AcceptedLevel {
  std::string id;  ///< The case.
  std::string metric;
  MetricChange change;
};

/// Makes the newest level of each regressed case the accepted one. The suite's `only` selects
/// cases, and its `gates` and `margin` adjust the newest entry's gates.
RUNBENCH_API std::vector<AcceptedLevel> accept_regressions(const std::filesystem::path& file,
                                                           const Suite& suite = {});

/// Returns the trends of the `last` entries, or of all if that is 0. The suite's `gates` and
/// `margin` adjust the newest entry's gates, and its `only` selects cases.
RUNBENCH_API History read_history(const std::filesystem::path& file, const Suite& suite = {},
                                  std::size_t last = 0);

/// Formats a history. The format is a name that `history show --format` takes.
RUNBENCH_API std::string report(const History& history, const std::string& format);

}  // namespace runbench
