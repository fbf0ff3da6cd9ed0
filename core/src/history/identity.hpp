// Decides which figures a history stores, and recognises cases, trends and results that it has.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "history/database.hpp"
#include "runbench/history.hpp"

namespace runbench::history {

/// Returns whether the results come from one bare log. A history treats all such logs as one case,
/// whatever their files are called.
bool is_single_log(const Results& results);
constexpr const char* kSingleLogCase = "default";

/// Returns the name under which the case is stored: its id, or `kSingleLogCase`.
std::string case_name(const Results& results, const CaseResult& result);

/// Gives public labels to the parameters that hold a credential, as release 0.1 stored them.
void hide_credentials(std::vector<CaseResult>& cases);

/// The name under which findings on a shift of all cases are stored. No case has this id.
constexpr const char* kWholeSuite = "*";

struct SeriesKey {
  std::string case_name;
  std::string metric;
  bool operator<(const SeriesKey& other) const {
    return std::tie(case_name, metric) < std::tie(other.case_name, other.metric);
  }
};

struct FigureKey {
  std::string case_name;
  std::string metric;
  std::int64_t run = 0;  ///< Runs are numbered from 1.
  bool operator<(const FigureKey& other) const {
    return std::tie(case_name, metric, run) < std::tie(other.case_name, other.metric, other.run);
  }
};
struct StoredFigure {
  const Figure* figure = nullptr;
  std::string source;  ///< See `source_of`.
};
using StoredFigures = std::map<FigureKey, StoredFigure>;

/// Returns the finite figures of the runs that count towards their cases' means.
StoredFigures figures_to_store(const Results& results);

/// Returns the time at which the sweep began, or an empty string if the results do not say.
std::string start_of(const Results& results);

/// Returns a hash that is equal for all copies of the same results. If the results have no start
/// time, the hash includes the stamp.
std::string digest_of(const Results& results, const HistoryStamp& stamp = {});

/// Returns the entry that the results get if they are added now, with no stamp.
HistoryEntry new_entry(const Results& results);

struct ExistingEntry {
  std::int64_t row = 0;  ///< It is 0 if there is no such entry.
  std::size_t figures = 0;
};

/// Finds an entry for this sweep from before or after a `resume`. Such an entry has the same start
/// time and provenance, and its figures are a subset or a superset of these results' figures.
ExistingEntry find_same_sweep(const Connection& database, const Results& results);

/// Returns how the figure was made, which is stored as the `scope` of its series. This is the
/// figure's own scope, or else its summary, as in "summary mean". A default summary that release
/// 0.1 did not have is written as in "default last". A speed's source also names the warm-up, if
/// the user chose one. If runbench found the metric by itself, the source ends with where.
std::string source_of(const std::string& metric, const Figure& figure, const RunResult& run);

/// Gives a figure the scope, the summary and the `source` that such a text names.
void restore_source(std::string_view source, Figure& figure);

/// Returns whether figures from these two sources belong to one trend. Release 0.1 stored an empty
/// source, which matches any figure that 0.1 could have made.
bool continues_trend(std::string_view source, std::string_view other);

}  // namespace runbench::history
