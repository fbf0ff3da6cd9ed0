#include "compare/compare.hpp"

#include <algorithm>
#include <set>

#include "compare/gates/selection.hpp"
#include "compare/gates/verdicts.hpp"
#include "compare/warnings.hpp"
#include "formats/text.hpp"
#include "measure/aggregate.hpp"
#include "store/baseline_file.hpp"
#include "store/result_directory.hpp"
#include "suite/gates.hpp"

namespace runbench::comparison {
namespace {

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
                                    " of the base had no counterpart, and went unjudged");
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
  comparison.cases = judge_cases(pairs, matching.gates, settings);
  for (CaseComparison& judged : comparison.cases) {
    std::optional<Failure>& failure = judged.failure;
    if (failure && !failure->file.empty())
      failure->file = std::filesystem::path(candidate.directory) / failure->file;
  }
  warn_about_gaps(pairs, base, comparison);
  advise_a_new_baseline(pairs, by_median, comparison);
  comparison.verdict = outcome_of(pairs, comparison.cases, base.covers_all_cases);
  comparison.base = std::make_shared<const Results>(std::move(base));
  comparison.candidate = std::make_shared<const Results>(std::move(candidate));
  return comparison;
}

}  // namespace runbench::comparison
