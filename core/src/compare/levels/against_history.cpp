#include "compare/levels/against_history.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "compare/compare.hpp"
#include "compare/gates/loss_state.hpp"
#include "compare/gates/selection.hpp"
#include "compare/gates/verdicts.hpp"
#include "compare/levels/levels.hpp"
#include "compare/planned_nights.hpp"
#include "history/identity.hpp"
#include "history/reader.hpp"
#include "measure/aggregate.hpp"
#include "measure/metrics.hpp"
#include "measure/planned_rates.hpp"
#include "measure/sources.hpp"
#include "measure/speed.hpp"
#include "measure/training_check.hpp"
#include "runbench/history.hpp"
#include "store/result_directory.hpp"
#include "suite/selection.hpp"

namespace runbench::comparison {
namespace {

/// Returns the gated metrics, and those that `with_speed_gates` may judge beside or instead of
/// them.
std::set<std::string> metrics_to_read(const Results& base, const Results& candidate,
                                      const suite::Judging& judging) {
  std::set<std::string> gated{measure::kStepTime, measure::kPauseShare, measure::kUncountedSteps};
  for (const suite::GateSetting& setting : judging.gates) gated.insert(setting.metric);
  for (const Results* side : {&base, &candidate}) {
    for (const Gate& gate : side->gates) gated.insert(gate.metric);
  }
  for (const CaseResult& result : candidate.cases) {
    for (const auto& [name, figure] : result.metrics) {
      if (measure::is_rate(name, figure.unit)) gated.insert(name);
      if (name == measure::kTrainerRuntime) gated.insert({name, measure::kEpoch});
    }
  }
  std::set<std::string> names = gated;
  for (const std::string& name : gated) {
    const std::string by_probe = measure::probe_name(name);
    names.insert({measure::sustained_name(name), by_probe, measure::sustained_name(by_probe)});
  }
  return names;
}

/// With nothing to compare them with, results pass if all of their runs did.
Comparison judge_first_night(Results candidate, const suite::Config& config) {
  Results base{.plugin = candidate.plugin};
  suite::keep_only(base.cases, candidate.cases, config.only);
  Matching matching = match_cases(base, candidate, config.judging);
  matching.comparison.differences.clear();
  matching.comparison.history_entries = 0;
  Comparison comparison = judge(std::move(matching), std::move(base), std::move(candidate), {});
  if (comparison.candidate->ok()) comparison.verdict = Outcome::pass;
  return comparison;
}

/// Judges one night against the entries of a history that came before it.
class NightJudge {
 public:
  NightJudge(const history::Reader& reader, std::size_t earlier, const suite::Config& config,
             OwnFindings own_findings)
      : reader_(reader), earlier_(earlier), config_(config), own_findings_(own_findings) {}

  JudgedNight judge(Results candidate, const CurveLoader& load_curves) && {
    tonight_ = earlier_ < reader_.entries().size() ? reader_.entries()[earlier_]
                                                   : history::new_entry(candidate);
    Results base = newest_values(candidate);
    if (base.cases.empty()) return {judge_first_night(std::move(candidate), config_)};
    suite::keep_only(base.cases, candidate.cases, config_.only);
    Matching matching = match_cases(base, candidate, config_.judging);
    load_curves(candidate, matching.curves);
    use_summaries_without_curves(matching);
    std::vector<std::vector<Gate>> gates;
    for (std::size_t i = 0; i < matching.pairs.size(); ++i)
      gates.push_back(with_speed_gates(matching.pairs[i], matching.gates[i]));
    matching.comparison.history_entries = static_cast<int>(earlier_);
    Comparison comparison =
        comparison::judge(std::move(matching), std::move(base), std::move(candidate), {});

    judge_by_levels(comparison, gates);
    update_verdicts(comparison);
    describe_last_good_entry(comparison);
    const auto has_finding = [](const auto& entry) {
      return entry.second.change.finding == Finding::suspect ||
             entry.second.change.finding == Finding::confirmed;
    };
    if (std::ranges::any_of(standings_, has_finding)) comparison.confirmation.emplace();
    return {std::move(comparison), std::move(standings_)};
  }

 private:
  /// Returns a base in which each figure has its newest value. It holds the cases of last night,
  /// and those that tonight has again. A case that has never passed is left out, so that its
  /// failure never becomes a known one.
  Results newest_values(const Results& candidate) {
    Results base{.plugin = candidate.plugin, .gates = reader_.gates(earlier_ - 1)};
    const std::set<std::string> metrics = metrics_to_read(base, candidate, config_.judging);
    for (const CaseResult& result : candidate.cases)
      names_[result.id] = history::case_name(candidate, result);
    std::set<std::string> expected = reader_.case_names(earlier_ - 1);
    for (const auto& [id, name] : names_) expected.insert(name);

    std::vector<std::vector<Trend>> trends;
    for (const CaseHistory& past : reader_.cases()) {
      if (!expected.contains(past.id)) continue;
      std::vector<Trend> of_case;
      Figures figures;
      std::size_t newest = 0;
      std::optional<std::size_t> night_of_states;
      for (const std::string& metric : metrics) {
        std::optional<history::StoredTrend> stored = reader_.trend(past.id, metric, earlier_);
        if (!stored) continue;
        newest = std::max(newest, stored->trend.entries.back());
        if (const auto night = drop_faulty_nights(past.id, stored->trend)) night_of_states = night;
        figures[metric] = stored->newest_figure();
        of_case.push_back(std::move(stored->trend));
      }
      if (figures.empty()) continue;
      add_withheld_nights(reader_, past.id, earlier_, of_case, figures);
      RunResult run = reader_.blank_run(past.id, newest);
      run.metrics = std::move(figures);
      if (night_of_states) take_loss_states(past.id, *night_of_states, run.facts);
      run.curves = reader_.accepted_curves(past.id, earlier_);
      base.cases.push_back({.id = past.id,
                            .params = past.params,
                            .settings = reader_.settings(past.id, newest),
                            .runs = {std::move(run)}});
      match_planned_nights(reader_, past.id, of_case, earlier_);
      trends.push_back(std::move(of_case));
    }
    history::hide_credentials(base.cases);
    for (std::size_t i = 0; i < trends.size(); ++i) {
      for (const Trend& trend : trends[i]) trends_[{base.cases[i].id, trend.metric}] = trend;
    }
    measure::aggregate(base);
    return base;
  }

  /// Leaves out the nights on which `fault_of_loss` holds and was not accepted, so that they become
  /// neither the base nor the level. Returns the night whose states are the accepted ones, unless
  /// that is the newest.
  std::optional<std::size_t> drop_faulty_nights(const std::string& case_id, Trend& loss) const {
    if (!loss.metric.ends_with(measure::kLoss)) return std::nullopt;
    const std::size_t newest = loss.entries.back();
    auto states = reader_.facts(case_id, measure::kLossStateFact);
    const auto accepted = reader_.acceptances({case_id, loss.metric});
    std::size_t last = 0;
    for (std::size_t i = 1; i < loss.entries.size(); ++i) {
      const std::size_t night = loss.entries[i];
      if (!accepted.contains(night) &&
          fault_of_loss(loss.metric, loss.values[last], states[loss.entries[last]], states[night]))
        continue;
      loss.entries[++last] = night;
      loss.values[last] = loss.values[i];
    }
    loss.entries.resize(last + 1);
    loss.values.resize(last + 1);
    if (accepted.contains(earlier_)) return earlier_;
    return loss.entries.back() == newest ? std::nullopt : std::optional(loss.entries.back());
  }

  /// Puts the states that the losses had on that night in place of those among the facts.
  void take_loss_states(const std::string& case_id, std::size_t night, Facts& facts) const {
    std::erase_if(facts,
                  [](const auto& fact) { return fact.first.starts_with(measure::kLossStateFact); });
    facts.merge(reader_.facts(case_id, measure::kLossStateFact)[night]);
  }

  /// A history has the curve of a metric only from the first night on which it had such a gate.
  static void use_summaries_without_curves(Matching& matching) {
    for (std::size_t i = 0; i < matching.pairs.size(); ++i) {
      const CaseResult* base = matching.pairs[i].base;
      for (Gate& gate : matching.gates[i])
        gate.every_step &= base == nullptr || base->runs.front().curves.contains(gate.metric);
    }
  }

  GatedSeries recorded_series(const history::SeriesKey& key) const {
    GatedSeries series{.findings = reader_.findings(key), .acceptances = reader_.acceptances(key)};
    if (own_findings_ == OwnFindings::ignored) series.findings.erase(earlier_);
    return series;
  }

  /// The change is that from the newest value, which it has in tonight's unit.
  GatedSeries series_of(const history::SeriesKey& key, const MetricChange& change,
                        const Figure& figure, const Gate& gate) const {
    const Trend& trend = trends_.at(key);
    const double scale =
        trend.values.back() == 0 ? 1 : change.base.value_or(0) / trend.values.back();
    GatedSeries series = recorded_series(key);
    series.values.assign(earlier_ + 1, NAN);
    for (std::size_t i = 0; i < trend.entries.size(); ++i)
      series.values[trend.entries[i]] = scale * trend.values[i];
    series.values.back() = change.candidate.value_or(NAN);
    series.margin = gate.margin;
    series.slack = slack_for({}, figure, gate);
    if (!gate.two_sided) series.better = figure.better ? figure.better : trend.better;
    series.is_timing = is_timing(key.metric, figure.unit);
    return series;
  }

  /// Replaces each verdict against the newest value by one against the level. A case that pairs
  /// with one of another name has no series to continue, so its verdict by the margin stays.
  void judge_by_levels(Comparison& comparison, const std::vector<std::vector<Gate>>& gates) {
    std::map<std::string, const CaseResult*> results;
    for (const CaseResult& result : comparison.candidate->cases) results[result.id] = &result;
    std::map<std::string, SuiteSeries> suites;
    std::map<std::string, std::vector<CaseComparison*>> owners;
    std::size_t tests = 0;
    for (std::size_t i = 0; i < comparison.cases.size(); ++i) {
      CaseComparison& judged = comparison.cases[i];
      if (!names_.contains(judged.id) || names_.at(judged.id) != judged.base_id) continue;
      for (const Gate& gate : gates[i]) {
        const auto found = judged.metrics.find(gate.metric);
        if (gate.every_step || found == judged.metrics.end()) continue;
        const auto& [metric, change] = *found;
        if (change.verdict == Verdict::unchecked || !std::isfinite(change.candidate.value_or(NAN)))
          continue;
        suites[metric].cases.push_back(series_of({judged.base_id, metric}, change,
                                                 results.at(judged.id)->metrics.at(metric), gate));
        owners[metric].push_back(&judged);
        ++tests;
      }
    }
    for (auto& [metric, suite] : suites) {
      suite.shift = recorded_series({history::kWholeSuite, metric});
      const SuiteStanding found = judge_levels(std::move(suite), tests);
      for (std::size_t i = 0; i < found.cases.size(); ++i) {
        CaseComparison& judged = *owners[metric][i];
        record({judged.base_id, metric}, found.cases[i], judged.metrics.at(metric));
      }
      if (found.shift)
        record({history::kWholeSuite, metric}, *found.shift, comparison.shifts[metric]);
    }
  }

  void record(const history::SeriesKey& key, Standing standing, MetricChange& change) {
    standing.change.unit = change.unit;
    standing.change.candidate_runs = change.candidate_runs;
    if (std::optional<Onset>& since = standing.change.since) {
      const std::vector<HistoryEntry>& entries = reader_.entries();
      since->good_time = entries.at(standing.good).time;
      since->good_commit = entries.at(standing.good).commit;
      const HistoryEntry& first = standing.first < earlier_ ? entries[standing.first] : tonight_;
      since->time = first.time;
      since->commit = first.commit;
    }
    change = standing.change;
    standings_[key] = std::move(standing);
  }

  /// A figure without a gate has no level. The explanation of a slowdown compares it with its value
  /// in a good entry, since the newest entry may already be slow.
  void take_ungated_figures(CaseResult& base, std::size_t entry) const {
    for (const std::string& metric : reader_.metrics()) {
      if (standings_.contains({base.id, metric})) continue;
      base.runs.front().metrics.erase(metric);
      if (const auto stored = reader_.trend(base.id, metric, entry + 1))
        base.runs.front().metrics[metric] = stored->newest_figure();
    }
  }

  /// Gives the base the levels as its figures, and the provenance of the last entry at which all
  /// suspects were good. Without suspects, that is the entry before the oldest regression.
  void describe_last_good_entry(Comparison& comparison) const {
    std::pair good{2, earlier_ - 1};
    for (const auto& [key, standing] : standings_) {
      const MetricChange& change = standing.change;
      if (change.since)
        good = std::min(good, {change.finding == Finding::suspect ? 0 : 1, standing.good});
    }
    Results base = *comparison.base;
    base.provenance = reader_.provenance(good.second);
    comparison.differences =
        store::provenance_differences(base.provenance, comparison.candidate->provenance);
    if (const std::string& commit = reader_.entries()[good.second].commit; !commit.empty()) {
      Value git = base.provenance["git"];
      git.set("commit", commit);
      base.provenance.set("git", std::move(git));
    }
    for (CaseResult& result : base.cases) {
      if (Value settings = reader_.settings(result.id, good.second); !settings.is_null())
        result.settings = std::move(settings);
      std::optional<std::size_t> good_for_case;
      for (auto& [metric, figure] : result.runs.front().metrics) {
        const auto found = standings_.find({result.id, metric});
        if (found == standings_.end()) continue;
        figure.value = found->second.change.base;
        if (found->second.change.since)
          good_for_case = std::min(good_for_case.value_or(SIZE_MAX), found->second.good);
      }
      if (good_for_case) take_ungated_figures(result, *good_for_case);
    }
    measure::aggregate(base);
    comparison.base = std::make_shared<const Results>(std::move(base));
  }

  const history::Reader& reader_;
  std::size_t earlier_;
  const suite::Config& config_;
  OwnFindings own_findings_;
  HistoryEntry tonight_;
  std::map<std::string, std::string> names_;  ///< The stored name of each of tonight's cases.
  std::map<history::SeriesKey, Trend> trends_;
  std::map<history::SeriesKey, Standing> standings_;
};

}  // namespace

JudgedNight judge_night(const history::Reader& reader, std::size_t night, Results results,
                        const suite::Config& config, const CurveLoader& load_curves,
                        OwnFindings own_findings) {
  return NightJudge(reader, night, config, own_findings).judge(std::move(results), load_curves);
}

Comparison judge_against_history(Results candidate, const suite::Config& config,
                                 const CurveLoader& load_curves, OwnFindings own_findings) {
  const std::filesystem::path file = config.judging.history.value_or("");
  if (!history::has_entries(file)) return judge_first_night(std::move(candidate), config);
  const history::Reader reader(file);
  reader.check_plugin(candidate.plugin, config.where(&suite::Judging::history));
  const std::size_t night = reader.entry_of(candidate).value_or(reader.entries().size());
  if (night == 0) return judge_first_night(std::move(candidate), config);
  return judge_night(reader, night, std::move(candidate), config, load_curves, own_findings)
      .comparison;
}

}  // namespace runbench::comparison
