#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "history/database.hpp"
#include "history/identity.hpp"
#include "history/records.hpp"
#include "measure/aggregate.hpp"
#include "measure/hardware.hpp"
#include "runbench/history.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "runbench/read.hpp"
#include "store/run_details.hpp"
#include "suite/gates.hpp"

namespace runbench {
namespace history {
namespace {

void check_can_be_added(const Results& results) {
  std::set<std::string> ids;
  bool any_ran = false;
  for (const CaseResult& result : results.cases) {
    any_ran |= result.status != Status::pending && result.status != Status::skipped;
    if (!ids.insert(result.id).second) {
      throw Error("two cases have the same parameters, so a history could not tell them apart: " +
                  result.id);
    }
  }
  if (!any_ran) throw Error("no case of these results has run, so there is nothing to add");
}

void check_same_plugin(const std::string& plugin, const Results& results, const char* holder) {
  if (plugin == results.plugin) return;
  throw Error(
      fmt::format("{} results of '{}', and these are of '{}'", holder, plugin, results.plugin),
      "keep a history for each suite");
}

class EntryWriter {
 public:
  EntryWriter(const Connection& database, const Results& results, HistoryStamp stamp)
      : results_(results),
        stamp_(std::move(stamp)),
        figures_(figures_to_store(results)),
        digest_(digest_of(results, stamp_)),
        database_(database) {}

  HistoryAddition add() && {
    HistoryAddition addition = HistoryAddition::unchanged;
    std::int64_t entry = database_.integer("SELECT id FROM entries WHERE digest = ?", {digest_});
    if (entry == 0) {
      const ExistingEntry earlier = find_same_sweep(database_, results_);
      entry = earlier.row != 0 ? earlier.row : insert_entry();
      if (earlier.row != 0 && earlier.figures >= figures_.size())
        return apply_stamp(entry) ? HistoryAddition::updated : HistoryAddition::unchanged;
      addition = earlier.row == 0 ? HistoryAddition::added : HistoryAddition::updated;
      fill(entry);
    }
    const bool has_new_findings = store_findings(database_, entry, results_);
    if ((apply_stamp(entry) || has_new_findings) && addition == HistoryAddition::unchanged)
      addition = HistoryAddition::updated;
    return addition;
  }

 private:
  std::int64_t insert_entry() const {
    const HistoryEntry entry = new_entry(results_);
    return database_.integer(
        "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, '', ?, '', ?) RETURNING id",
        {digest_, results_.plugin, entry.time, entry.commit, start_of(results_),
         detail::to_wire(results_.provenance)});
  }

  /// Stores the stamp's time and commit, where given. Returns whether the entry changed.
  bool apply_stamp(std::int64_t entry) const {
    return database_.integer(
               "UPDATE entries SET time = iif(?2 = '', time, ?2), "
               "revision = iif(?3 = '', revision, ?3) "
               "WHERE id = ?1 AND (?2 NOT IN ('', time) OR ?3 NOT IN ('', revision)) RETURNING id",
               {entry, stamp_.time, stamp_.commit}) != 0;
  }

  void fill(std::int64_t entry) const {
    database_.prepare("UPDATE entries SET digest = ?, directory = ?, gates = ? WHERE id = ?")
        .with({digest_, results_.directory,
               detail::to_wire(detail::encode(suite::settled_gates(results_))), entry})
        .next();
    store_figures(entry, store_outcomes(entry));
    store_curves(database_, entry, results_);
  }

  /// Stores each case's status, settings and facts. Returns the row id of each case, by name.
  std::map<std::string, std::int64_t> store_outcomes(std::int64_t entry) const {
    Statement cases = database_.prepare(
        "INSERT INTO cases VALUES (NULL, ?1, ?2) ON CONFLICT DO UPDATE SET params = ?2 RETURNING "
        "id");
    Statement settings = database_.prepare(
        "INSERT INTO settings VALUES (NULL, ?1) ON CONFLICT DO UPDATE SET json = ?1 RETURNING id");
    Statement outcomes = database_.prepare("REPLACE INTO outcomes VALUES (?, ?, ?, ?)");
    Statement facts = database_.prepare("REPLACE INTO run_facts VALUES (?, ?, ?)");
    std::map<std::string, std::int64_t> rows;
    for (const CaseResult& result : results_.cases) {
      const std::string name = case_name(results_, result);
      cases.with({name, name == result.id ? detail::to_wire(result.params) : "{}"}).next();
      settings.with({detail::to_wire(result.settings)}).next();
      rows[name] = cases.integer(0);
      outcomes.with({rows[name], entry, detail::name_of(result.status), settings.integer(0)})
          .next();
      const auto run = std::ranges::find_if(result.runs, measure::is_usable);
      if (run == result.runs.end()) continue;
      const Value::Map known{{"steps", run->steps},
                             {"facts", detail::encode(measure::facts_of(result))},
                             {"packed", run->packed}};
      settings.with({detail::to_wire(known)}).next();
      facts.with({name, entry, settings.integer(0)}).next();
    }
    return rows;
  }

  void store_figures(std::int64_t entry, const std::map<std::string, std::int64_t>& cases) const {
    Statement series = database_.prepare(
        "INSERT INTO series VALUES (NULL, ?1, ?2, ?3, ?4, ?5) "
        "ON CONFLICT DO UPDATE SET better = ?5 RETURNING id");
    Statement figures = database_.prepare("REPLACE INTO figures VALUES (?, ?, ?, ?)");
    for (const auto& [key, kept] : figures_) {
      const Figure* figure = kept.figure;
      const std::string better = figure->better ? detail::name_of(*figure->better) : "";
      series.with({cases.at(key.case_name), key.metric, figure->unit, kept.source, better}).next();
      figures.with({series.integer(0), entry, key.run, figure->value.value_or(0)}).next();
    }
  }

  const Results& results_;
  HistoryStamp stamp_;
  StoredFigures figures_;
  std::string digest_;
  const Connection& database_;
};

HistoryStamp in_utc(const HistoryStamp& stamp) {
  return {stamp.time.empty() ? "" : utc_time(stamp.time), stamp.commit};
}

/// Adds all the results in one transaction. They must come from the same plugin.
std::vector<HistoryAddition> add_all(const std::filesystem::path& file,
                                     std::span<const Results> all, const HistoryStamp& stamp) {
  if (all.empty()) return {};
  Connection database = open_to_write(file);
  if (Statement earlier = database.prepare("SELECT plugin FROM entries LIMIT 1"); earlier.next())
    check_same_plugin(earlier.text(0), all.front(), "the history holds");
  std::vector<HistoryAddition> additions;
  for (const Results& results : all)
    additions.push_back(EntryWriter(database, results, stamp).add());
  if (std::ranges::count(additions, HistoryAddition::unchanged) < std::ssize(additions))
    database.execute("COMMIT");
  return additions;
}

Results with_gated_curves_only(Results results, Registry& registry) {
  const std::vector<std::string> gated = suite::curves_for(results.gates);
  store::add_curves(results, gated, loader::catalog_of(registry));
  for (CaseResult& result : results.cases) {
    for (RunResult& run : result.runs) {
      std::erase_if(run.curves,
                    [&](const auto& curve) { return std::ranges::count(gated, curve.first) == 0; });
    }
  }
  return results;
}

}  // namespace
}  // namespace history

HistoryAddition add_to_history(const std::filesystem::path& file, const Results& results,
                               const HistoryStamp& stamp) {
  history::check_can_be_added(results);
  return history::add_all(file, {&results, 1}, history::in_utc(stamp)).front();
}

/// Reads and checks all paths first, because other writers must wait while the file is open.
std::vector<HistoryAddition> add_to_history(const std::filesystem::path& file,
                                            const std::vector<std::filesystem::path>& paths,
                                            const Suite& suite, Registry& registry,
                                            const HistoryStamp& stamp) {
  const HistoryStamp utc_stamp = history::in_utc(stamp);
  std::vector<Results> all;
  for (const std::filesystem::path& path : paths) {
    all.push_back(history::with_gated_curves_only(read_results(path, suite, registry), registry));
    try {
      history::check_can_be_added(all.back());
      history::check_same_plugin(all.front().plugin, all.back(), "the first path holds");
    } catch (const Error& error) {
      if (paths.size() == 1) throw;
      throw Error(Location{path}, error.what(), error.hint());
    }
  }
  return history::add_all(file, all, utc_stamp);
}

}  // namespace runbench
