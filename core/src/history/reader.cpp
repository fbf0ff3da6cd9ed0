#include "history/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "formats/json.hpp"
#include "history/database.hpp"
#include "history/identity.hpp"
#include "measure/telemetry.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin/parsing/units.hpp"
#include "system/secrets.hpp"

namespace runbench::history {
namespace {

/// Returns the factor between two units, such as `ms` and `s`, if they differ only by a factor.
std::optional<double> unit_factor(const std::string& from, const std::string& to) {
  if (from == to) return 1;
  const auto one = scan::convert({1}, from, to);
  const auto two = scan::convert({2}, from, to);
  return one && two && two->value > one->value ? std::optional(one->value) : std::nullopt;
}

}  // namespace

Figure StoredTrend::newest_figure() const {
  Figure figure{trend.values.back(), trend.unit, trend.better};
  restore_source(source, figure);
  return figure;
}

Reader::Reader(const std::filesystem::path& file, std::size_t last, const std::string& except)
    : file_(file), database_(open_to_read(file)) {
  Statement rows = database_.prepare(
      "SELECT id, time, revision, directory FROM entries "
      "WHERE id NOT IN (SELECT id FROM entries WHERE digest = ?) ORDER BY time DESC, id DESC");
  for (rows.with({except}); (last == 0 || rows_.size() < last) && rows.next();) {
    rows_.push_back(rows.integer(0));
    entries_.push_back({rows.text(1), rows.text(2), rows.text(3)});
  }
  if (!rows_.empty()) lowest_row_ = std::ranges::min(rows_);
  std::ranges::reverse(rows_);
  std::ranges::reverse(entries_);
  for (std::size_t i = 0; i < rows_.size(); ++i) indices_[rows_[i]] = i;
}

Value Reader::document(const char* sql, std::initializer_list<Cell> cells) const {
  Statement row = database_.prepare(sql);
  if (!row.with(cells).next()) return {};
  // Release 0.1 stored credentials.
  const Value stored = formats::parse_json(row.text(0), file_);
  return system::Secrets().with(stored).redacted_tree(stored);
}

std::string Reader::plugin() const {
  Statement row = database_.prepare("SELECT plugin FROM entries LIMIT 1");
  return row.next() ? row.text(0) : "";
}

void Reader::check_plugin(const std::string& name, const Location& where) const {
  if (plugin() == name) return;
  throw Error(where, fmt::format("the history holds results of '{}', and the new ones are of '{}'",
                                 plugin(), name));
}

std::optional<std::size_t> Reader::entry_in_row(std::int64_t row) const {
  const auto found = indices_.find(row);
  return found == indices_.end() ? std::nullopt : std::optional(found->second);
}

/// Results without a start time may equal an old entry by chance, so they match only the newest.
std::optional<std::size_t> Reader::entry_of(const Results& results) const {
  const std::int64_t row =
      database_.integer("SELECT id FROM entries WHERE digest = ?", {digest_of(results)});
  if (start_of(results).empty() && (rows_.empty() || row != rows_.back())) return std::nullopt;
  return entry_in_row(row != 0 ? row : find_same_sweep(database_, results).row);
}

std::vector<std::string> Reader::metrics() const {
  std::vector<std::string> names;
  for (Statement rows = database_.prepare("SELECT DISTINCT metric FROM series"); rows.next();)
    names.push_back(rows.text(0));
  return names;
}

std::vector<Gate> Reader::gates(std::size_t entry) const {
  return detail::decode<std::vector<Gate>>(
      document("SELECT gates FROM entries WHERE id = ?", {rows_.at(entry)}));
}

Value Reader::provenance(std::size_t entry) const {
  return document("SELECT provenance FROM entries WHERE id = ?", {rows_.at(entry)});
}

Value Reader::settings(const std::string& case_id, std::size_t entry) const {
  return document(
      "SELECT json FROM cases JOIN outcomes ON case_id = cases.id "
      "JOIN settings ON settings.id = settings_id WHERE name = ? AND entry_id = ?",
      {case_id, rows_.at(entry)});
}

std::vector<CaseHistory> Reader::cases() const {
  std::vector<CaseHistory> all;
  Statement outcomes =
      database_.prepare("SELECT entry_id, status = 'failed' FROM outcomes WHERE case_id = ?");
  for (Statement rows = database_.prepare("SELECT id, name, params FROM cases ORDER BY id");
       rows.next();) {
    CaseHistory found{rows.text(1), formats::parse_json(rows.text(2), file_)};
    bool is_seen = false;
    for (outcomes.with({rows.integer(0)}); outcomes.next();) {
      const auto entry = indices_.find(outcomes.integer(0));
      if (entry == indices_.end()) continue;
      is_seen = true;
      if (outcomes.integer(1) != 0) found.failures.push_back(entry->second);
    }
    std::ranges::sort(found.failures);
    if (is_seen) all.push_back(std::move(found));
  }
  return all;
}

std::set<std::string> Reader::case_names(std::size_t entry) const {
  std::set<std::string> names;
  Statement rows = database_.prepare(
      "SELECT name FROM cases CROSS JOIN outcomes ON case_id = cases.id WHERE entry_id = ?");
  for (rows.with({rows_.at(entry)}); rows.next();) names.insert(rows.text(0));
  return names;
}

RunResult Reader::blank_run(const std::string& case_id, std::size_t entry) const {
  auto run =
      detail::decode<RunResult>(document("SELECT json FROM run_facts JOIN settings ON id = "
                                         "settings_id WHERE name = ? AND entry_id = ?",
                                         {case_id, rows_.at(entry)}));
  run.status = Status::ok;
  return run;
}

std::map<std::size_t, std::map<std::string, std::string>> Reader::facts(
    const std::string& case_id, const std::string& prefix) const {
  std::map<std::size_t, std::map<std::string, std::string>> found;
  Statement rows = database_.prepare(
      "SELECT entry_id, json FROM run_facts JOIN settings ON id = settings_id "
      "WHERE name = ? AND instr(json, ?)");
  for (rows.with({case_id, prefix}); rows.next();) {
    const auto entry = entry_in_row(rows.integer(0));
    const Value run = formats::parse_json(rows.text(1), file_);
    for (const auto& [name, fact] : run["facts"].map()) {
      if (entry && name.starts_with(prefix)) found[*entry][name] = fact.text();
    }
  }
  return found;
}

std::map<std::size_t, Finding> Reader::findings(const SeriesKey& series) const {
  std::map<std::size_t, Finding> found;
  Statement rows =
      database_.prepare("SELECT entry_id, finding FROM findings WHERE name = ? AND metric = ?");
  for (rows.with({series.case_name, series.metric}); rows.next();) {
    if (const auto entry = entry_in_row(rows.integer(0)))
      found[*entry] = detail::decode<Finding>(rows.text(1));
  }
  return found;
}

std::map<std::size_t, std::size_t> Reader::acceptances(const SeriesKey& series) const {
  std::map<std::size_t, std::size_t> found;
  Statement rows = database_.prepare(
      "SELECT entry_id, first_entry_id FROM acceptances WHERE name = ? AND metric = ?");
  for (rows.with({series.case_name, series.metric}); rows.next();) {
    if (const auto entry = entry_in_row(rows.integer(0)))
      found[*entry] = entry_in_row(rows.integer(1)).value_or(0);
  }
  return found;
}

std::map<std::string, Curve> Reader::curves(const std::string& case_id, std::size_t entry) const {
  std::map<std::string, Curve> found;
  Statement rows =
      database_.prepare("SELECT metric, json FROM curves WHERE name = ? AND entry_id = ?");
  for (rows.with({case_id, rows_.at(entry)}); rows.next();)
    found[rows.text(0)] = detail::decode<Curve>(formats::parse_json(rows.text(1), file_));
  return found;
}

std::map<std::string, Curve> Reader::accepted_curves(const std::string& case_id,
                                                     std::size_t entry) const {
  std::map<std::string, Curve> found;
  Statement rows = database_.prepare(
      "SELECT metric, entry_id, json, first_entry_id FROM curves "
      "LEFT JOIN acceptances USING (name, metric, entry_id) JOIN entries ON id = entry_id "
      "WHERE name = ? ORDER BY entries.time, id");
  for (rows.with({case_id}); rows.next();) {
    const std::size_t from = entry_in_row(rows.integer(1)).value_or(SIZE_MAX);
    const bool was_accepted = rows.integer(3) != 0;
    if (was_accepted ? from <= entry : from < entry && !found.contains(rows.text(0)))
      found[rows.text(0)] = detail::decode<Curve>(formats::parse_json(rows.text(2), file_));
  }
  return found;
}

StoredTrend Reader::read_series(const std::map<std::int64_t, double>& series,
                                std::size_t end) const {
  Statement rows = database_.prepare(
      "SELECT entry_id, avg(value), count(*) FROM figures "
      "WHERE series_id = ? AND entry_id >= ? GROUP BY entry_id");
  std::vector<std::optional<double>> means(entries_.size());
  double inverse_runs = 0;
  for (const auto& [id, factor] : series) {
    for (rows.with({id, lowest_row_}); rows.next();) {
      const auto entry = indices_.find(rows.integer(0));
      if (entry == indices_.end() || entry->second >= end) continue;
      means[entry->second] = factor * rows.real(1);
      inverse_runs += 1 / rows.real(2);
    }
  }
  StoredTrend stored;
  for (std::size_t entry = 0; entry < means.size(); ++entry) {
    const std::optional<double>& mean = means[entry];
    if (!mean) continue;
    stored.trend.entries.push_back(entry);
    stored.trend.values.push_back(*mean);
  }
  if (inverse_runs > 0)
    stored.runs_per_entry = static_cast<double>(stored.trend.values.size()) / inverse_runs;
  return stored;
}

std::optional<StoredTrend> Reader::trend(const std::string& case_id, const std::string& metric,
                                         std::size_t end) const {
  Statement series = database_.prepare(
      "SELECT series.id, unit, scope, better FROM cases JOIN series ON case_id = cases.id "
      "WHERE name = ? AND metric = ?");
  std::map<std::int64_t, StoredTrend> candidates;
  for (series.with({case_id, metric}); series.next();) {
    StoredTrend candidate = read_series({{series.integer(0), 1.0}}, end);
    if (candidate.trend.values.empty()) continue;
    candidate.trend.metric = metric;
    candidate.trend.unit = series.text(1);
    candidate.source = series.text(2);
    if (!series.text(3).empty()) candidate.trend.better = detail::decode<Better>(series.text(3));
    candidates.emplace(series.integer(0), std::move(candidate));
  }
  if (candidates.empty()) return std::nullopt;
  // One night that resumed from a checkpoint does not begin a trend of its own.
  const auto recency = [](const auto& candidate) {
    const StoredTrend& stored = candidate.second;
    Figure figure;
    restore_source(stored.source, figure);
    const bool is_whole = figure.scope.empty() || figure.scope == measure::kSampled;
    return std::pair(is_whole || stored.trend.values.size() > 1, stored.trend.entries.back());
  };
  StoredTrend newest = std::ranges::max_element(candidates, {}, recency)->second;
  std::map<std::int64_t, double> matching;
  for (const auto& [id, candidate] : candidates) {
    const std::optional<double> factor = unit_factor(candidate.trend.unit, newest.trend.unit);
    if (factor && continues_trend(candidate.source, newest.source)) matching[id] = *factor;
  }
  newest.is_partial = matching.size() < candidates.size();
  if (matching.size() == 1) return newest;
  StoredTrend joined = read_series(matching, end);
  newest.trend.entries = std::move(joined.trend.entries);
  newest.trend.values = std::move(joined.trend.values);
  newest.runs_per_entry = joined.runs_per_entry;
  return newest;
}

}  // namespace runbench::history
