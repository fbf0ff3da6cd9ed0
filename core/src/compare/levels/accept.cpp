// Finds the regressions of a history's newest entry, and records their levels as accepted.
#include <set>
#include <utility>

#include "compare/levels/against_history.hpp"
#include "history/identity.hpp"
#include "history/records.hpp"
#include "measure/aggregate.hpp"
#include "measure/metrics.hpp"
#include "runbench/history.hpp"
#include "suite/selection.hpp"

namespace runbench {
namespace comparison {
namespace {

/// Returns an entry as results, with one run of each case.
Results results_of_entry(const history::Reader& reader, std::size_t entry) {
  Results results{.plugin = reader.plugin(), .gates = reader.gates(entry)};
  const std::set<std::string> names = reader.case_names(entry);
  const std::vector<std::string> metrics = reader.metrics();
  for (const CaseHistory& past : reader.cases()) {
    if (!names.contains(past.id)) continue;
    RunResult run = reader.blank_run(past.id, entry);
    run.curves = reader.curves(past.id, entry);
    for (const std::string& metric : metrics) {
      const auto stored = reader.trend(past.id, metric, entry + 1);
      if (stored && stored->trend.entries.back() == entry)
        run.metrics[metric] = stored->newest_figure();
    }
    results.cases.push_back({.id = past.id, .params = past.params, .runs = {std::move(run)}});
  }
  measure::aggregate(results);
  history::hide_credentials(results.cases);
  return results;
}

std::set<std::string> cases_to_accept(std::vector<CaseResult> cases, const Value& only) {
  std::vector<CaseResult> none;
  suite::keep_only(cases, none, only);
  if (cases.empty()) throw Error("no case is left to accept", "check the values of --only");
  std::set<std::string> ids;
  for (const CaseResult& result : cases) ids.insert(result.id);
  return ids;
}

/// Returns the series that accepting a whole shift moves besides its members: the shift's own, and
/// those of the cases that chance kept within their margins tonight.
std::vector<history::SeriesKey> rest_of_shift(const Comparison& comparison,
                                              const std::string& metric,
                                              const std::set<std::string>& chosen) {
  std::vector<history::SeriesKey> keys{{history::kWholeSuite, metric}};
  for (const CaseComparison& judged : comparison.cases) {
    const auto found = judged.metrics.find(metric);
    if (found == judged.metrics.end()) continue;
    const MetricChange& change = found->second;
    if (change.in_shift && !chosen.contains(judged.id)) return {};
    if (chosen.contains(judged.id) && change.verdict == Verdict::same)
      keys.push_back({judged.id, metric});
  }
  return keys;
}

struct Accepted {
  std::vector<AcceptedLevel> levels;
  std::vector<history::Acceptance> records;
};

/// All cases are judged, because the common effect depends on them, and `only` then selects.
Accepted find_regressions(const history::Reader& reader, suite::Config config) {
  if (reader.entries().size() < 2) return {};
  const Value only = std::exchange(config.only, {});
  const std::size_t newest = reader.entries().size() - 1;
  const JudgedNight night = judge_night(
      reader, newest, results_of_entry(reader, newest), config, [](Results&, const auto&) {},
      OwnFindings::used);
  const std::set<std::string> chosen = cases_to_accept(night.comparison.candidate->cases, only);
  // A suspect may be one night's noise, so it is accepted only if it fails the night, or if the
  // user chose its case.
  const auto is_acceptable = [&](const MetricChange& change) {
    return change.verdict == Verdict::worse ||
           (change.verdict == Verdict::unsure && (change.large || !only.map().empty()));
  };

  Accepted found;
  const auto record = [&](const history::SeriesKey& key, const history::SeriesKey& moved) {
    const auto standing = night.standings.find(moved);
    const std::size_t first =
        standing == night.standings.end() ? newest : standing->second.newest_level;
    found.records.push_back({key, reader.row(newest), reader.row(first)});
  };
  for (const CaseComparison& judged : night.comparison.cases) {
    for (const auto& [metric, change] : judged.metrics) {
      // A loss that has both values is `unchecked` if its state has changed.
      const bool has_new_state = metric.ends_with(measure::kLoss) &&
                                 change.verdict == Verdict::unchecked && change.base &&
                                 change.candidate;
      if (!chosen.contains(judged.id) || !(is_acceptable(change) || has_new_state)) continue;
      record({judged.id, metric}, {judged.id, metric});
      found.levels.push_back({judged.id, metric, change});
    }
  }
  for (const auto& [metric, shift] : night.comparison.shifts) {
    if (!is_acceptable(shift)) continue;
    for (const history::SeriesKey& key : rest_of_shift(night.comparison, metric, chosen))
      record(key, {history::kWholeSuite, metric});
  }
  return found;
}

}  // namespace
}  // namespace comparison

std::vector<AcceptedLevel> accept_regressions(const std::filesystem::path& file,
                                              const Suite& suite) {
  const suite::Config config = suite::read_config(suite.document());
  comparison::Accepted found = comparison::find_regressions(history::Reader(file), config);
  history::store_acceptances(file, found.records);
  return std::move(found.levels);
}

}  // namespace runbench
