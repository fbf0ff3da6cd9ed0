#include "history/identity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "formats/text.hpp"
#include "measure/aggregate.hpp"
#include "measure/hardware.hpp"
#include "measure/metrics.hpp"
#include "measure/speed.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "runbench/plugin/warmup.hpp"
#include "suite/matrix.hpp"

namespace runbench::history {

namespace {

constexpr std::string_view kDefaultMark = "default ";
constexpr std::string_view kStatedMark = "summary ";
constexpr std::string_view kChosenWarmupMark = "; chosen warm-up ";
constexpr std::string_view kStatedWarmupMark = "; warm-up ";
constexpr std::string_view kFoundMark = "; found in ";
constexpr std::string_view kHardwareMark = "; on ";

/// Removes the mark and all that follows it from the source, and returns what followed.
std::string take_last_part(std::string_view& source, std::string_view mark) {
  const std::size_t at = source.find(mark);
  if (at == std::string_view::npos) return {};
  return std::string(std::exchange(source, source.substr(0, at)).substr(at + mark.size()));
}

bool depends_on_warmup(const std::string& metric, const Figure& figure) {
  return metric == measure::kStepTime || measure::is_rate(metric, figure.unit) ||
         measure::sustained_source(metric);
}

}  // namespace

bool is_single_log(const Results& results) {
  if (results.cases.size() != 1 || !results.provenance.is_null()) return false;
  const Value& params = results.cases.front().params;
  return params.map().size() == 1 && params["log"].is_scalar();
}

std::string case_name(const Results& results, const CaseResult& result) {
  return is_single_log(results) ? kSingleLogCase : result.id;
}

void hide_credentials(std::vector<CaseResult>& cases) {
  suite::PublicLabels labels;
  for (const CaseResult& result : cases) labels.add(result.params, {});
  for (CaseResult& result : cases) {
    Value params = labels.of(result.params);
    if (params == result.params) continue;
    result.id = suite::case_id(params);
    result.params = std::move(params);
  }
}

StoredFigures figures_to_store(const Results& results) {
  StoredFigures kept;
  for (const CaseResult& result : results.cases) {
    const std::string name = case_name(results, result);
    const bool any_ok = std::ranges::count(result.runs, Status::ok, &RunResult::status) > 0;
    std::int64_t number = 0;
    for (const RunResult& run : result.runs) {
      ++number;
      if (any_ok ? run.status != Status::ok : !measure::is_usable(run)) continue;
      for (const auto& [metric, figure] : run.metrics) {
        if (std::isfinite(figure.value.value_or(NAN)))
          kept[{name, metric, number}] = {&figure, source_of(metric, figure, run)};
      }
    }
  }
  return kept;
}

std::string start_of(const Results& results) {
  const Value& started = results.provenance["started"];
  return started.is_scalar() ? started.text() : "";
}

std::string digest_of(const Results& results, const HistoryStamp& stamp) {
  std::string all = detail::to_wire(results.provenance);
  if (start_of(results).empty()) all += fmt::format("\n{} {}", stamp.time, stamp.commit);
  for (const CaseResult& result : results.cases)
    all += fmt::format("\n{} {}", case_name(results, result), detail::name_of(result.status));
  for (const auto& [key, kept] : figures_to_store(results)) {
    all += fmt::format("\n{} {} {} {:a}", key.case_name, key.metric, key.run,
                       kept.figure->value.value_or(0));
  }
  return fmt::format("{:016x}", formats::stable_hash(all));
}

HistoryEntry new_entry(const Results& results) {
  const std::string started = start_of(results);
  const Value& commit = results.provenance["git"]["commit"];
  return {started.empty() ? utc_now() : utc_time(started), commit.is_scalar() ? commit.text() : "",
          results.directory};
}

ExistingEntry find_same_sweep(const Connection& database, const Results& results) {
  const std::string started = start_of(results);
  if (started.empty()) return {};
  Statement entries =
      database.prepare("SELECT id FROM entries WHERE started = ? AND provenance = ?");
  Statement stored = database.prepare(
      "SELECT name, metric, run, value FROM series CROSS JOIN figures ON series_id = series.id "
      "JOIN cases ON cases.id = case_id WHERE entry_id = ?");
  for (entries.with({started, detail::to_wire(results.provenance)}); entries.next();) {
    const StoredFigures figures = figures_to_store(results);
    ExistingEntry earlier{entries.integer(0)};
    std::size_t shared = 0;
    for (stored.with({earlier.row}); stored.next(); ++earlier.figures) {
      const auto own = figures.find({stored.text(0), stored.text(1), stored.integer(2)});
      if (own != figures.end() && own->second.figure->value == stored.real(3)) ++shared;
    }
    if (shared == std::min(earlier.figures, figures.size())) return earlier;
  }
  return {};
}

std::string source_of(const std::string& metric, const Figure& figure, const RunResult& run) {
  std::string source = figure.scope;
  if (source.empty() && figure.summary)
    source =
        std::string(figure.median ? kDefaultMark : kStatedMark) + detail::name_of(*figure.summary);
  // Release 0.1 could also state a warm-up for the command plugin, so its figures match that mark.
  const auto stated =
      run.facts.find(measure::warmup_fact(measure::sustained_source(metric).value_or(metric)));
  if (run.facts.contains(kChosenWarmup) && depends_on_warmup(metric, figure)) {
    source += std::string(kChosenWarmupMark) + run.facts.at(kChosenWarmup);
  } else if (stated != run.facts.end()) {
    source += std::string(kStatedWarmupMark) + stated->second;
  }
  if (!figure.source.empty()) source += std::string(kFoundMark) + figure.source;
  const std::string hardware = measure::hardware_name(run);
  if (!hardware.empty() && !metric.ends_with(measure::kLoss))
    source += std::string(kHardwareMark) + hardware;
  return source;
}

void restore_source(std::string_view source, Figure& figure) {
  take_last_part(source, kHardwareMark);
  figure.source = take_last_part(source, kFoundMark);
  take_last_part(source, kStatedWarmupMark);
  take_last_part(source, kChosenWarmupMark);
  if (source.starts_with(kDefaultMark) || source.starts_with(kStatedMark)) {
    figure.summary = detail::decode<Summary>(std::string(source.substr(source.find(' ') + 1)));
  } else {
    figure.scope = source;
  }
}

bool continues_trend(std::string_view source, std::string_view other) {
  for (const std::string_view mark : {kHardwareMark, kFoundMark}) {
    const std::string part = take_last_part(source, mark);
    const std::string other_part = take_last_part(other, mark);
    if (!part.empty() && !other_part.empty() && part != other_part) return false;
  }
  if (other.empty()) std::swap(source, other);
  if (source.empty()) {
    return other.empty() ||
           (other.starts_with(kStatedMark) && other.find(kChosenWarmupMark) == other.npos);
  }
  return source.substr(source.find(' ') + 1) == other.substr(other.find(' ') + 1);
}

}  // namespace runbench::history
