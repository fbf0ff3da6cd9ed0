#include "compare/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "compare/gates/early_end.hpp"
#include "compare/gates/selection.hpp"
#include "compare/gates/step_rate.hpp"
#include "compare/gates/verdicts.hpp"
#include "compare/pairing.hpp"
#include "compare/planned_rates.hpp"
#include "formats/text.hpp"
#include "measure/aggregate.hpp"
#include "measure/speed.hpp"
#include "runbench/plugin/comparison.hpp"
#include "store/baseline_file.hpp"
#include "store/result_directory.hpp"
#include "suite/gates.hpp"

namespace runbench::comparison {
namespace {

void count_warnings(const Pair& pair, const CaseComparison& judged,
                    std::map<std::string, std::size_t>& counts) {
  if (pair.candidate == nullptr) return;
  if (pair.candidate->status == Status::incomplete) ++counts["the new side is incomplete"];
  std::set<std::string> run_warnings;
  for (const RunResult& run : pair.candidate->runs) {
    if (run.status == Status::ok) run_warnings.insert(run.warnings.begin(), run.warnings.end());
  }
  for (const std::string& warning : run_warnings) ++counts[warning];
  if (pair.base == nullptr || pair.candidate->status == Status::failed ||
      pair.candidate->status == Status::pending)
    return;
  if (pair.base->status == Status::incomplete) ++counts["the base is incomplete"];
  if (pair.base->status == Status::pending) ++counts["the base never ran"];
  if (judged.verdict == Verdict::missing || judged.verdict == Verdict::recovered) return;
  if (const auto causes = explain_step_rate(judged)) ++counts[*causes];
  if (const auto causes = explain_pause(*pair.candidate, judged)) ++counts[*causes];
  for (const auto& [name, change] : judged.metrics) {
    const char* how = change.verdict == Verdict::unchecked ? " was not checked:" : ":";
    if (!change.note.empty()) ++counts[fmt::format("'{}'{} {}", name, how, change.note)];
  }
}

/// Warns about incomplete sides and unchecked metrics, and repeats the new runs' own warnings. The
/// comparison must have one case for each pair.
void warn_about_gaps(const std::vector<Pair>& pairs, const Results& base, Comparison& comparison) {
  std::map<std::string, std::size_t> counts;
  for (std::size_t i = 0; i < pairs.size(); ++i)
    count_warnings(pairs[i], comparison.cases[i], counts);
  for (const auto& [warning, count] : counts)
    comparison.warnings.push_back(fmt::format("{}: {}", formats::counted(count, "case"), warning));

  if (base.covers_all_cases &&
      std::ranges::count(comparison.cases, Verdict::added, &CaseComparison::verdict) > 0) {
    comparison.warnings.emplace_back(
        "every case needs a baseline, and those only in the new results have none");
  }
}

/// Warns if results from release 0.1 limit the comparison, because they have only the medians of
/// the metrics in `by_median`, or no sustained speed.
void advise_a_new_baseline(const std::vector<Pair>& pairs, const std::set<std::string>& by_median,
                           Comparison& comparison) {
  for (const std::string& name : comparison.gated) {
    const std::string sustained = measure::sustained_name(name);
    const auto only_the_base_lacks_it = [&](const Pair& pair) {
      return pair.has_both_sides() && value_of(pair.candidate->metrics, sustained) &&
             value_of(pair.base->metrics, name) && !value_of(pair.base->metrics, sustained) &&
             pair.candidate->metrics.at(name).summary != Summary::mean;
    };
    if (by_median.contains(name)) {
      comparison.warnings.push_back(
          fmt::format("one side has only the median of '{}', so medians were compared; make a new "
                      "baseline to judge its {}",
                      name, default_summary(name) == Summary::last ? "final value" : "maximum"));
    } else if (std::ranges::any_of(pairs, only_the_base_lacks_it)) {
      comparison.warnings.push_back(fmt::format(
          "the base has no '{}'; make a new baseline to judge occasional slow steps", sustained));
    }
  }
}

/// Brings both sides to the same units and summaries. Returns the metrics for which one side was
/// given its medians, to match the other.
std::set<std::string> match_figures(const std::vector<Pair>& pairs, Results& base,
                                    Results& candidate) {
  std::set<std::string> metrics;
  for (const Pair& pair : pairs) {
    if (!pair.has_both_sides()) continue;
    CaseResult& before = base.cases[pair.base - base.cases.data()];
    CaseResult& after = candidate.cases[pair.candidate - candidate.cases.data()];
    measure::match_units(before, after);
    match_planned_rates(before, after);
    confirm_end_by_loss(before, after);
    measure::excuse_pauses_unknown_to(before.metrics, after.metrics);
    measure::excuse_pauses_unknown_to(after.metrics, before.metrics);
    for (const auto& names : {use_medians_like(before, after), use_medians_like(after, before)})
      metrics.insert(names.begin(), names.end());
  }
  return metrics;
}

Outcome outcome_of(const std::vector<Pair>& pairs, const std::vector<CaseComparison>& cases,
                   bool base_covers_all) {
  const auto any_is = [&](Verdict verdict) {
    return std::ranges::count(cases, verdict, &CaseComparison::verdict) > 0;
  };
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (is_incomplete(pairs[i], cases[i])) return Outcome::incomplete;
  }
  if (base_covers_all && any_is(Verdict::added)) return Outcome::incomplete;
  if (any_is(Verdict::worse)) return Outcome::regression;
  if (any_is(Verdict::unsure)) return Outcome::unsure;
  return any_is(Verdict::same) || any_is(Verdict::better) ? Outcome::pass : Outcome::incomplete;
}

}  // namespace

bool is_in_plugin_format(const Results& results) {
  return !results.origin.empty() && results.origin != store::kBaseline;
}

Matching match_cases(const Results& base, const Results& candidate, const suite::Judging& judging) {
  Comparison comparison{
      .plugin = candidate.plugin,
      .differences = store::provenance_differences(base.provenance, candidate.provenance),
      .strict = judging.strict};
  std::vector<Pair> pairs = pair_cases(base, candidate, judging.ignore, comparison.warnings);
  if (judging.subset) {
    const auto dropped =
        std::erase_if(pairs, [](const Pair& pair) { return pair.candidate == nullptr; });
    if (dropped > 0)
      comparison.warnings.push_back(formats::counted(dropped, "case") +
                                    " of the base had no counterpart, and could not be judged");
  }
  std::vector<std::vector<Gate>> gates = gates_for(pairs, base, candidate, judging);
  const std::vector<Gate> distinct = distinct_gates(gates);
  for (const Gate& gate : distinct) comparison.gated.push_back(gate.metric);
  return {std::move(pairs), std::move(gates), suite::curves_for(distinct), std::move(comparison)};
}

Comparison judge(Matching matching, Results base, Results candidate, const TestSettings& settings) {
  const std::vector<Pair>& pairs = matching.pairs;
  Comparison comparison = std::move(matching.comparison);
  const std::set<std::string> by_median = match_figures(pairs, base, candidate);
  if (settings.rounds) {
    comparison.cases = judge_cases(pairs, matching.gates, settings);
  } else {
    judge_sweeps(pairs, matching.gates, settings, comparison);
  }
  for (CaseComparison& judged : comparison.cases) {
    std::optional<Failure>& failure = judged.failure;
    if (failure && !failure->file.empty())
      failure->file = std::filesystem::path(candidate.directory) / failure->file;
  }
  warn_about_gaps(pairs, base, comparison);
  if (!comparison.history_entries) advise_a_new_baseline(pairs, by_median, comparison);
  comparison.verdict = outcome_of(pairs, comparison.cases, base.covers_all_cases);
  comparison.base = std::make_shared<const Results>(std::move(base));
  comparison.candidate = std::make_shared<const Results>(std::move(candidate));
  return comparison;
}

void warn_about_ungated_columns(const Results& candidate, Comparison& comparison) {
  for (const std::string& name : candidate.columns) {
    const auto lacks_direction = [&](const CaseResult& result) {
      return value_of(result.metrics, name) && !result.metrics.at(name).better;
    };
    if (candidate.origin.empty() && std::ranges::count(comparison.gated, name) == 0 &&
        std::ranges::any_of(candidate.cases, lacks_direction)) {
      comparison.warnings.push_back(
          fmt::format("'{0}' has no better direction, so it was not judged; declare one, or add "
                      "--margin {0}=2%",
                      name));
    }
  }
}

}  // namespace runbench::comparison
