// Prepares both sides of a comparison, with the plugin's help and the curves that the gates need.
#include "api/api.hpp"

#include "compare/compare.hpp"
#include "compare/levels/against_history.hpp"
#include "compare/next_step.hpp"
#include "compare/slowdown.hpp"
#include "compare/trends/history_noise.hpp"
#include "history/database.hpp"
#include "loader/catalog.hpp"
#include "loader/contract.hpp"
#include "measure/aggregate.hpp"
#include "store/run_details.hpp"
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

/// Only the period of stalls needs a series, so a log that is gone costs nothing else.
void add_explanations(Comparison& result, loader::Catalog& catalog) {
  comparison::explain_slowdowns(result, [&](const RunResult& run, const std::string& metric) {
    try {
      return store::read_curves(*result.candidate, run, {metric}, store::Points::all,
                                catalog)[metric];
    } catch (const std::runtime_error&) {
      return Curve();
    }
  });
}

Comparison judge_by_history(Results candidate, const suite::Config& config, Registry& registry,
                            comparison::OwnFindings own_findings) {
  loader::Catalog& catalog = loader::catalog_of(registry);
  const auto load_curves = [&](Results& results, const std::vector<std::string>& metrics) {
    store::add_curves(results, metrics, catalog);
  };
  const loader::LoadedPlugin* plugin = judging_plugin(candidate, candidate, config, catalog);
  Comparison result =
      comparison::judge_against_history(std::move(candidate), config, load_curves, own_findings);
  if (result.history_entries > 0 && (plugin == nullptr || plugin->description().gates.empty()))
    comparison::warn_about_ungated_columns(*result.candidate, result);
  add_explanations(result, catalog);
  result.next =
      comparison::step_after(result, comparison::display_path(config.judging.history.value_or("")));
  return result;
}

}  // namespace

Comparison api::compare_with_history(Results candidate, const suite::Config& config,
                                     Registry& registry) {
  return judge_by_history(std::move(candidate), config, registry, comparison::OwnFindings::ignored);
}

Comparison compare_with_history(Results candidate, const Suite& suite, Registry& registry) {
  const suite::Config config = suite::read_config(suite.document());
  if (!config.judging.history) throw Error("no history is named", "add --history FILE");
  // Nothing will create the file here, so a mistyped name must not pass as a first night.
  history::open_to_read(*config.judging.history);
  return judge_by_history(std::move(candidate), config, registry, comparison::OwnFindings::used);
}

Comparison api::compare_on(const comparison::TestSettings& settings, Results base,
                           Results candidate, const suite::Config& config, Registry& registry) {
  loader::Catalog& catalog = loader::catalog_of(registry);
  const loader::LoadedPlugin* plugin = judging_plugin(base, candidate, config, catalog);
  if (plugin != nullptr) align_sides(base, candidate, config, *plugin);
  suite::keep_only(base.cases, candidate.cases, config.only);

  comparison::Matching matching = comparison::match_cases(base, candidate, config.judging);
  for (Results* side : {&base, &candidate}) store::add_curves(*side, matching.curves, catalog);
  Comparison result =
      comparison::judge(std::move(matching), std::move(base), std::move(candidate), settings);
  if (plugin == nullptr || plugin->description().gates.empty())
    comparison::warn_about_ungated_columns(*result.candidate, result);
  add_explanations(result, catalog);
  return result;
}

Comparison api::compare(Results base, Results candidate, const suite::Config& config,
                        Registry& registry) {
  const auto& baseline = config.judging.baseline;
  comparison::HistoryNoise history(config, candidate);
  Comparison result = compare_on({.known_noise = history.source()}, std::move(base),
                                 std::move(candidate), config, registry);
  history.warn_about_missing_history(result.warnings);
  result.next =
      comparison::step_after(result, baseline ? comparison::display_path(*baseline) : "BASE");
  return result;
}

Comparison compare(Results base, Results candidate, const Suite& suite, Registry& registry) {
  return api::compare(std::move(base), std::move(candidate), suite::read_config(suite.document()),
                      registry);
}

}  // namespace runbench
