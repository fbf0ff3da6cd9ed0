// What a history keeps of results, and how it knows them again.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>

#include "runbench/history.hpp"

namespace runbench::history {

/// A lone bare log is the same case whatever its file is called.
bool is_lone_log(const Results& results);
constexpr const char* kLoneCase = "default";

/// The case's id, or `kLoneCase`.
std::string case_name(const Results& results, const CaseResult& result);

struct FigureKey {
  std::string case_name;
  std::string metric;
  std::int64_t run = 0;  ///< From 1.
  bool operator<(const FigureKey& other) const {
    return std::tie(case_name, metric, run) < std::tie(other.case_name, other.metric, other.run);
  }
};
struct KeptFigure {
  const Figure* figure = nullptr;
  std::string source;  ///< See `source_of`.
};
using KeptFigures = std::map<FigureKey, KeptFigure>;

/// The finite figures of the runs that count towards their cases' means.
KeptFigures kept_figures(const Results& results);

/// When the sweep began, or nothing if the results do not say.
std::string start_of(const Results& results);

/// The same for the same results, wherever they lie. Those that do not say when they began are told
/// apart by their stamps too.
std::string digest_of(const Results& results, const HistoryStamp& stamp = {});

/// Returns how the figure was made, as the `scope` of its series records it: its own scope, its
/// summary, or nothing. A default summary that release 0.1 did not have is marked as such.
/// For a speed, the warm-up that the user chose for the run follows.
std::string source_of(const std::string& metric, const Figure& figure, const RunResult& run);

/// Returns whether figures from these two sources belong to one trend. Release 0.1 recorded no
/// summary, so its figures continue any that it would have made itself.
bool are_alike(std::string_view source, std::string_view other);

}  // namespace runbench::history
