#include "compare/compare.hpp"

#include <algorithm>
#include <set>

#include "compare/gates/selection.hpp"
#include "compare/gates/verdicts.hpp"
#include "compare/next_step.hpp"
#include "compare/trends/history_noise.hpp"
#include "compare/warnings.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "loader/catalog.hpp"
#include "loader/contract.hpp"
#include "measure/aggregate.hpp"
#include "store/baseline_file.hpp"
#include "store/reparse.hpp"
#include "store/result_directory.hpp"
#include "suite/gates.hpp"
#include "suite/matrix.hpp"
#include "suite/options.hpp"
#include "suite/selection.hpp"

namespace runbench {
namespace {

/// runbench's own results compare even where their plugin is not installed.
const loader::LoadedPlugin* judging_plugin(const Results& base, const Results& candidate,
                                           const suite::Config& config, loader::Catalog& catalog) {
  for (const Results* side : {&base, &candidate}) {
    if (comparison::is_in_plugin_format(*side)) return &catalog.load(side->plugin);
  }
  if (!config.plugin.is_null()) return &catalog.load_named_by(config.plugin);
  try {
    return base.plugin == candidate.plugin && loader::is_plain_name(base.plugin)
               ? &catalog.load(base.plugin)
               : nullptr;
  } catch (const Error&) {
    return nullptr;
  }
}

void align_sides(Results& base, Results& candidate, const suite::Config& config,
                 const loader::LoadedPlugin& plugin) {
  const Value options = suite::options_for_reading(plugin.description(), config);
  for (const std::string& format : plugin.info().formats)
    plugin.align(format, base, candidate, options);
  for (Results* side : {&base, &candidate}) {
    measure::aggregate(*side);
    suite::fill_missing_ids(*side);
  }
}

/// Brings both sides to the same units and summaries. Returns the metrics for which one side was
/// given its medians, to match the other.
std::set<std::string> match_figures(const std::vector<comparison::Pair>& pairs, Results& base,
                                    Results& candidate) {
  std::set<std::string> metrics;
  for (const comparison::Pair& pair : pairs) {
    if (!pair.has_both_sides()) continue;
    CaseResult& before = base.cases[pair.base - base.cases.data()];
    CaseResult& after = candidate.cases[pair.candidate - candidate.cases.data()];
    measure::match_units(before, after);
    for (const auto& names :
         {comparison::use_medians_like(before, after), comparison::use_medians_like(after, before)})
      metrics.insert(names.begin(), names.end());
  }
  return metrics;
}

Outcome outcome_of(const std::vector<comparison::Pair>& pairs,
                   const std::vector<CaseComparison>& cases, bool base_covers_all) {
  const auto any_is = [&](Verdict verdict) {
    return std::ranges::count(cases, verdict, &CaseComparison::verdict) > 0;
  };
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (comparison::is_incomplete(pairs[i], cases[i])) return Outcome::incomplete;
  }
  if (base_covers_all && any_is(Verdict::added)) return Outcome::incomplete;
  if (any_is(Verdict::worse)) return Outcome::regression;
  if (any_is(Verdict::unsure)) return Outcome::unsure;
  return any_is(Verdict::same) || any_is(Verdict::better) ? Outcome::pass : Outcome::incomplete;
}

}  // namespace

bool comparison::is_in_plugin_format(const Results& results) {
  return !results.origin.empty() && results.origin != store::kBaseline;
}

Comparison comparison::compare_on(const TestSettings& settings, Results base, Results candidate,
                                  const suite::Config& config, Registry& registry) {
  const loader::LoadedPlugin* plugin =
      judging_plugin(base, candidate, config, loader::catalog_of(registry));
  if (plugin != nullptr) align_sides(base, candidate, config, *plugin);
  suite::keep_only(base.cases, candidate.cases, config.only);

  Comparison comparison{
      .plugin = candidate.plugin,
      .differences = store::provenance_differences(base.provenance, candidate.provenance),
      .strict = config.judging.strict};
  std::vector<Pair> pairs = pair_cases(base, candidate, config.judging.ignore, comparison.warnings);
  if (config.judging.subset) {
    const auto dropped =
        std::erase_if(pairs, [](const Pair& pair) { return pair.candidate == nullptr; });
    if (dropped > 0)
      comparison.warnings.push_back(formats::counted(dropped, "case") +
                                    " of the base had no counterpart, and went unjudged");
  }
  const std::vector<std::vector<Gate>> gates = gates_for(pairs, base, candidate, config.judging);
  const std::vector<Gate> distinct = distinct_gates(gates);
  for (const Gate& gate : distinct) comparison.gated.push_back(gate.metric);
  for (Results* side : {&base, &candidate})
    store::add_curves(*side, suite::curves_for(distinct), loader::catalog_of(registry));

  const std::set<std::string> by_median = match_figures(pairs, base, candidate);
  comparison.cases = judge_cases(pairs, gates, settings);
  for (CaseComparison& judged : comparison.cases) {
    std::optional<Failure>& failure = judged.failure;
    if (failure && !failure->file.empty())
      failure->file = std::filesystem::path(candidate.directory) / failure->file;
  }
  warn_about_gaps(pairs, base, comparison);
  advise_a_new_baseline(pairs, by_median, comparison);
  if (plugin == nullptr || plugin->description().gates.empty())
    warn_about_ungated_columns(candidate, comparison);
  comparison.verdict = outcome_of(pairs, comparison.cases, base.covers_all_cases);
  comparison.base = std::make_shared<const Results>(std::move(base));
  comparison.candidate = std::make_shared<const Results>(std::move(candidate));
  return comparison;
}

Comparison compare(Results base, Results candidate, const Suite& suite, Registry& registry) {
  return comparison::compare(std::move(base), std::move(candidate),
                             suite::read_config(suite.document()), registry);
}

Comparison comparison::compare(Results base, Results candidate, const suite::Config& config,
                               Registry& registry) {
  const auto& baseline = config.judging.baseline;
  comparison::HistoryNoise history(config, candidate);
  const comparison::TestSettings settings{.known_noise = history.source()};
  Comparison comparison =
      comparison::compare_on(settings, std::move(base), std::move(candidate), config, registry);
  history.warn_about_missing_history(comparison.warnings);
  comparison.next = comparison::step_after(comparison, baseline ? display_path(*baseline) : "BASE");
  return comparison;
}

}  // namespace runbench
