#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>

#include "history/identity.hpp"
#include "history/schema.hpp"
#include "history/utc.hpp"
#include "runbench/history.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "runbench/read.hpp"

namespace runbench {
namespace history {
namespace {

void check_worth_adding(const Results& results) {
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

class Adder {
 public:
  Adder(const Connection& database, const Results& results, HistoryStamp stamp)
      : results_(results),
        stamp_(std::move(stamp)),
        figures_(kept_figures(results)),
        digest_(digest_of(results, stamp_)),
        started_(start_of(results)),
        provenance_(detail::to_wire(results.provenance)),
        database_(database) {}

  HistoryAddition add() && {
    check_plugin();
    HistoryAddition addition = HistoryAddition::unchanged;
    std::int64_t entry = database_.integer("SELECT id FROM entries WHERE digest = ?", {digest_});
    if (entry == 0) {
      const Earlier earlier = find_same_sweep();
      entry = earlier.entry != 0 ? earlier.entry : insert_entry();
      if (earlier.entry == 0 || earlier.figures < figures_.size()) {
        addition = earlier.entry == 0 ? HistoryAddition::added : HistoryAddition::updated;
        fill(entry);
      }
    }
    if (restamp(entry) && addition == HistoryAddition::unchanged)
      addition = HistoryAddition::updated;
    return addition;
  }

 private:
  struct Earlier {
    std::int64_t entry = 0;
    std::size_t figures = 0;
  };

  void check_plugin() const {
    Statement other = database_.prepare("SELECT plugin FROM entries LIMIT 1");
    if (!other.next() || other.text(0) == results_.plugin) return;
    throw Error(fmt::format("the history holds results of '{}', and these are of '{}'",
                            other.text(0), results_.plugin),
                "keep a history for each suite");
  }

  /// The entry of this sweep before or after a `resume`: it began at the same time on the same
  /// machine, and the figures of the one are among those of the other.
  Earlier find_same_sweep() const {
    if (started_.empty()) return {};
    Statement entries =
        database_.prepare("SELECT id FROM entries WHERE started = ? AND provenance = ?");
    Statement stored = database_.prepare(
        "SELECT name, metric, run, value FROM series CROSS JOIN figures ON series_id = series.id "
        "JOIN cases ON cases.id = case_id WHERE entry_id = ?");
    for (entries.with({started_, provenance_}); entries.next();) {
      Earlier earlier{entries.integer(0)};
      std::size_t shared = 0;
      for (stored.with({earlier.entry}); stored.next(); ++earlier.figures) {
        const auto own = figures_.find({stored.text(0), stored.text(1), stored.integer(2)});
        if (own != figures_.end() && own->second->value == stored.real(3)) ++shared;
      }
      if (shared == std::min(earlier.figures, figures_.size())) return earlier;
    }
    return {};
  }

  std::int64_t insert_entry() const {
    const Value& commit = results_.provenance["git"]["commit"];
    return database_.integer(
        "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, '', ?, '', ?) RETURNING id",
        {digest_, results_.plugin, started_.empty() ? utc_now() : utc_time(started_),
         commit.is_scalar() ? commit.text() : "", started_, provenance_});
  }

  /// Returns whether that changed anything.
  bool restamp(std::int64_t entry) const {
    const bool time =
        database_.integer(
            "UPDATE entries SET time = ?2 WHERE id = ?1 AND ?2 NOT IN ('', time) RETURNING id",
            {entry, stamp_.time}) != 0;
    const bool commit = database_.integer(
                            "UPDATE entries SET revision = ?2 WHERE id = ?1 AND ?2 NOT IN ('', "
                            "revision) RETURNING id",
                            {entry, stamp_.commit}) != 0;
    return time || commit;
  }

  void fill(std::int64_t entry) const {
    database_.prepare("UPDATE entries SET digest = ?, directory = ?, gates = ? WHERE id = ?")
        .with({digest_, results_.directory, detail::to_wire(detail::encode(results_.gates)), entry})
        .next();
    store_figures(entry, store_outcomes(entry));
  }

  /// Returns the row of each case, by name.
  std::map<std::string, std::int64_t> store_outcomes(std::int64_t entry) const {
    Statement cases = database_.prepare(
        "INSERT INTO cases VALUES (NULL, ?1, ?2) ON CONFLICT DO UPDATE SET params = ?2 RETURNING "
        "id");
    Statement settings = database_.prepare(
        "INSERT INTO settings VALUES (NULL, ?1) ON CONFLICT DO UPDATE SET json = ?1 RETURNING id");
    Statement outcomes = database_.prepare("REPLACE INTO outcomes VALUES (?, ?, ?, ?)");
    std::map<std::string, std::int64_t> rows;
    for (const CaseResult& result : results_.cases) {
      const std::string name = case_name(results_, result);
      cases.with({name, name == result.id ? detail::to_wire(result.params) : "{}"}).next();
      settings.with({detail::to_wire(result.settings)}).next();
      rows[name] = cases.integer(0);
      outcomes.with({rows[name], entry, detail::name_of(result.status), settings.integer(0)})
          .next();
    }
    return rows;
  }

  void store_figures(std::int64_t entry, const std::map<std::string, std::int64_t>& cases) const {
    Statement series = database_.prepare(
        "INSERT INTO series VALUES (NULL, ?1, ?2, ?3, ?4, ?5) "
        "ON CONFLICT DO UPDATE SET better = ?5 RETURNING id");
    Statement figures = database_.prepare("REPLACE INTO figures VALUES (?, ?, ?, ?)");
    for (const auto& [key, figure] : figures_) {
      const std::string better = figure->better ? detail::name_of(*figure->better) : "";
      series.with({cases.at(key.case_name), key.metric, figure->unit, figure->scope, better})
          .next();
      figures.with({series.integer(0), entry, key.run, figure->value.value_or(0)}).next();
    }
  }

  const Results& results_;
  HistoryStamp stamp_;
  KeptFigures figures_;
  std::string digest_;
  std::string started_;
  std::string provenance_;
  const Connection& database_;
};

/// Adds results to a history, all or none. The file is not opened for any that would be refused.
class Transaction {
 public:
  Transaction(std::filesystem::path file, const HistoryStamp& stamp)
      : file_(std::move(file)),
        stamp_{stamp.time.empty() ? "" : utc_time(stamp.time), stamp.commit} {}

  HistoryAddition add(const Results& results) {
    check_worth_adding(results);
    const Connection& database = database_ ? *database_ : database_.emplace(open_to_write(file_));
    const HistoryAddition addition = Adder(database, results, stamp_).add();
    has_changes_ |= addition != HistoryAddition::unchanged;
    return addition;
  }

  void commit() {
    if (database_ && has_changes_) database_->execute("COMMIT");
  }

 private:
  std::filesystem::path file_;
  HistoryStamp stamp_;
  std::optional<Connection> database_;
  bool has_changes_ = false;
};

}  // namespace
}  // namespace history

HistoryAddition add_to_history(const std::filesystem::path& file, const Results& results,
                               const HistoryStamp& stamp) {
  history::Transaction transaction(file, stamp);
  const HistoryAddition addition = transaction.add(results);
  transaction.commit();
  return addition;
}

std::vector<HistoryAddition> add_to_history(const std::filesystem::path& file,
                                            const std::vector<std::filesystem::path>& paths,
                                            const Suite& suite, Registry& registry,
                                            const HistoryStamp& stamp) {
  history::Transaction transaction(file, stamp);
  std::vector<HistoryAddition> additions;
  for (const std::filesystem::path& path : paths) {
    const Results results = read_results(path, suite, registry);
    try {
      additions.push_back(transaction.add(results));
    } catch (const Error& error) {
      if (paths.size() == 1) throw;
      throw Error(Location{path}, error.what(), error.hint());
    }
  }
  transaction.commit();
  return additions;
}

}  // namespace runbench
