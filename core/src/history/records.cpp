#include "history/records.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "measure/aggregate.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "suite/gates.hpp"

namespace runbench::history {
namespace {

/// The name of a case, a metric and a finding.
using FindingRows = std::set<std::tuple<std::string, std::string, std::string>>;

/// A suspect is not stored, because the values alone show it again.
FindingRows findings_of(const Results& results, const Comparison& comparison) {
  FindingRows rows;
  const auto add = [&](const std::string& name,
                       const std::map<std::string, MetricChange>& changes) {
    for (const auto& [metric, change] : changes) {
      if (change.finding != Finding::none && change.finding != Finding::suspect && !change.in_shift)
        rows.emplace(name, metric, detail::name_of(change.finding));
    }
  };
  add(kWholeSuite, comparison.shifts);
  for (const CaseComparison& judged : comparison.cases)
    add(is_single_log(results) ? kSingleLogCase : judged.id, judged.metrics);
  return rows;
}

}  // namespace

bool store_findings(const Connection& database, std::int64_t entry, const Results& results) {
  if (!results.comparison || !results.comparison->history_entries) return false;
  const FindingRows rows = findings_of(results, *results.comparison);
  FindingRows earlier;
  Statement removed =
      database.prepare("DELETE FROM findings WHERE entry_id = ? RETURNING name, metric, finding");
  for (removed.with({entry}); removed.next();)
    earlier.emplace(removed.text(0), removed.text(1), removed.text(2));
  Statement insert = database.prepare("INSERT INTO findings VALUES (?, ?, ?, ?)");
  for (const auto& [name, metric, finding] : rows)
    insert.with({name, metric, entry, finding}).next();
  return rows != earlier;
}

void store_curves(const Connection& database, std::int64_t entry, const Results& results) {
  const std::vector<std::string> metrics = suite::curves_for(results.gates);
  // A sweep's own results hold no curves, but its comparison has loaded them.
  const bool was_compared = results.comparison && results.comparison->candidate;
  const Results& loaded = was_compared ? *results.comparison->candidate : results;
  Statement insert = database.prepare("REPLACE INTO curves VALUES (?, ?, ?, ?)");
  Statement prune = database.prepare(
      "WITH stored AS (SELECT id, time FROM curves JOIN entries ON id = entry_id "
      "                WHERE name = ?1 AND metric = ?2) "
      "DELETE FROM curves WHERE name = ?1 AND metric = ?2 "
      "AND entry_id != (SELECT id FROM stored ORDER BY time, id LIMIT 1) "
      "AND entry_id != (SELECT id FROM stored ORDER BY time DESC, id DESC LIMIT 1) "
      "AND entry_id NOT IN (SELECT entry_id FROM acceptances WHERE name = ?1 AND metric = ?2)");
  for (const CaseResult& result : loaded.cases) {
    const auto run = std::ranges::find_if(result.runs, measure::is_usable);
    const std::string name = case_name(results, result);
    for (const std::string& metric : metrics) {
      if (run == result.runs.end() || !run->curves.contains(metric)) continue;
      insert.with({name, metric, entry, detail::to_wire(detail::encode(run->curves.at(metric)))})
          .next();
      prune.with({name, metric}).next();
    }
  }
}

void store_acceptances(const std::filesystem::path& file, std::span<const Acceptance> acceptances) {
  if (acceptances.empty()) return;
  Connection database = open_to_write(file);
  const std::string now = utc_now();
  Statement insert = database.prepare("REPLACE INTO acceptances VALUES (?, ?, ?, ?, ?)");
  for (const auto& [series, row, first_row] : acceptances)
    insert.with({series.case_name, series.metric, row, first_row, now}).next();
  database.execute("COMMIT");
}

}  // namespace runbench::history
