#include "runbench/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "formats/differences.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "host/catalog.hpp"
#include "host/contract.hpp"
#include "judge/verdicts.hpp"
#include "measure/aggregate.hpp"
#include "store/baseline_file.hpp"
#include "store/sources.hpp"
#include "suite/gates.hpp"
#include "suite/matrix.hpp"
#include "suite/options.hpp"
#include "suite/selection.hpp"

namespace runbench {
namespace {

bool is_in_plugin_format(const Results& results) {
  return !results.origin.empty() && results.origin != store::kBaseline;
}

/// runbench's own results compare even where their plugin is not installed.
const host::LoadedPlugin* judging_plugin(const Results& base, const Results& candidate,
                                         const Value& document, host::Catalog& catalog) {
  for (const Results* side : {&base, &candidate}) {
    if (is_in_plugin_format(*side)) return &catalog.load(side->plugin);
  }
  if (!document["plugin"].is_null()) return &catalog.load_named_by(document["plugin"]);
  try {
    return base.plugin == candidate.plugin && host::is_plain_name(base.plugin)
               ? &catalog.load(base.plugin)
               : nullptr;
  } catch (const Error&) {
    return nullptr;
  }
}

void align_sides(Results& base, Results& candidate, const Value& document,
                 const host::LoadedPlugin& plugin) {
  const Value options = suite::options_for_reading(plugin.description(), document);
  for (const std::string& format : plugin.info().formats)
    plugin.align(format, base, candidate, options);
  for (Results* side : {&base, &candidate}) {
    measure::aggregate(*side);
    suite::fill_missing_ids(*side);
  }
}

std::vector<std::string> metrics_in(const Results& base, const Results& candidate) {
  std::set<std::string> known;
  for (const Results* side : {&base, &candidate}) {
    for (const Gate& gate : side->gates) known.insert(gate.metric);
    known.insert(side->columns.begin(), side->columns.end());
    for (const CaseResult& result : side->cases) {
      for (const Gate& gate : result.gates) known.insert(gate.metric);
      for (const auto& [name, figure] : result.metrics) known.insert(name);
    }
  }
  return {known.begin(), known.end()};
}

/// A baseline or a reference file states its own terms. Between two runs the newer suite does, but
/// it cannot escape a gate by no longer measuring the metric.
std::vector<Gate> common_gates(const Results& base, const Results& candidate) {
  if (!base.gates.empty() && !base.origin.empty()) return base.gates;
  std::vector<Gate> gates = candidate.gates;
  for (const Gate& gate : base.gates) {
    const auto measures_it = [&](const CaseResult& result) {
      return result.metrics.contains(gate.metric);
    };
    if (std::ranges::count(gates, gate.metric, &Gate::metric) == 0 &&
        std::ranges::none_of(candidate.cases, measures_it))
      gates.push_back(gate);
  }
  return gates;
}

/// For each pair.
std::vector<std::vector<Gate>> gates_for(const std::vector<judge::Pair>& pairs, const Results& base,
                                         const Results& candidate, const Value& document) {
  const std::vector<std::string> known = metrics_in(base, candidate);
  const std::vector<Gate> common =
      suite::adjusted_gates(common_gates(base, candidate), document, known);
  std::vector<std::vector<Gate>> all;
  for (const judge::Pair& pair : pairs) {
    const bool has_own = pair.base != nullptr && !pair.base->gates.empty();
    all.push_back(has_own ? suite::adjusted_gates(pair.base->gates, document, known) : common);
  }
  return all;
}

/// The first gate of each metric.
std::vector<Gate> distinct_gates(const std::vector<std::vector<Gate>>& all) {
  std::vector<Gate> distinct;
  for (const std::vector<Gate>& gates : all) {
    for (const Gate& gate : gates) {
      const auto seen = std::ranges::find(distinct, gate.metric, &Gate::metric);
      (seen == distinct.end() ? distinct.emplace_back(gate) : *seen).every_step |= gate.every_step;
    }
  }
  return distinct;
}

std::vector<Difference> provenance_differences(const Results& base, const Results& candidate) {
  if (base.provenance.is_null() || candidate.provenance.is_null()) return {};
  std::vector<Difference> differences = formats::differences(base.provenance, candidate.provenance);
  std::erase_if(differences,
                [](const Difference& difference) { return difference.name == "started"; });
  return differences;
}

void count_gaps(const judge::Pair& pair, const CaseComparison& judged,
                std::map<std::string, std::size_t>& counts) {
  if (pair.candidate == nullptr) return;
  if (pair.candidate->status == Status::incomplete) ++counts["the new side is incomplete"];
  std::set<std::string> doubts;
  for (const RunResult& run : pair.candidate->runs) {
    if (run.status == Status::ok) doubts.insert(run.warnings.begin(), run.warnings.end());
  }
  for (const std::string& doubt : doubts) ++counts[doubt];
  if (pair.base == nullptr || pair.candidate->status == Status::failed ||
      pair.candidate->status == Status::pending)
    return;
  if (pair.base->status == Status::incomplete) ++counts["the base is incomplete"];
  if (pair.base->status == Status::pending) ++counts["the base never ran"];
  if (judged.verdict == Verdict::missing || judged.verdict == Verdict::recovered) return;
  for (const auto& [name, change] : judged.metrics) {
    const char* how = change.verdict == Verdict::unchecked ? " was not checked:" : ":";
    if (!change.note.empty()) ++counts[fmt::format("'{}'{} {}", name, how, change.note)];
  }
}

void warn_of_gaps(const std::vector<judge::Pair>& pairs, const Results& base,
                  Comparison& comparison) {
  std::map<std::string, std::size_t> counts;
  for (std::size_t i = 0; i < pairs.size(); ++i) count_gaps(pairs[i], comparison.cases[i], counts);
  for (const auto& [warning, count] : counts)
    comparison.warnings.push_back(fmt::format("{}: {}", formats::counted(count, "case"), warning));

  if (base.covers_all_cases &&
      std::ranges::count(comparison.cases, Verdict::added, &CaseComparison::verdict) > 0) {
    comparison.warnings.emplace_back(
        "every case needs a baseline, and those only in the new results have none");
  }
}

void warn_of_ungated_columns(const Results& candidate, Comparison& comparison) {
  for (const std::string& name : candidate.columns) {
    const auto is_aimless = [&](const CaseResult& result) {
      return value_of(result.metrics, name) && !result.metrics.at(name).better;
    };
    if (candidate.origin.empty() && std::ranges::count(comparison.gated, name) == 0 &&
        std::ranges::any_of(candidate.cases, is_aimless)) {
      comparison.warnings.push_back(
          fmt::format("'{0}' has no better direction, so it was not judged; declare one, or add "
                      "--margin {0}=2%",
                      name));
    }
  }
}

Outcome outcome_of(const std::vector<judge::Pair>& pairs, const std::vector<CaseComparison>& cases,
                   bool base_covers_all) {
  const auto any_is = [&](Verdict verdict) {
    return std::ranges::count(cases, verdict, &CaseComparison::verdict) > 0;
  };
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (judge::leaves_a_gap(pairs[i], cases[i])) return Outcome::incomplete;
  }
  if (base_covers_all && any_is(Verdict::added)) return Outcome::incomplete;
  if (any_is(Verdict::worse)) return Outcome::regression;
  if (any_is(Verdict::unsure)) return Outcome::unsure;
  return any_is(Verdict::same) || any_is(Verdict::better) || any_is(Verdict::recovered)
             ? Outcome::pass
             : Outcome::incomplete;
}

}  // namespace

Comparison compare(Results base, Results candidate, const Suite& suite, Registry& registry) {
  const Value& document = suite.document();
  const host::LoadedPlugin* plugin = judging_plugin(base, candidate, document, registry.catalog());
  if (plugin != nullptr) align_sides(base, candidate, document, *plugin);
  suite::keep_only(base.cases, candidate.cases, document["only"]);

  Comparison comparison{.plugin = candidate.plugin,
                        .differences = provenance_differences(base, candidate)};
  std::vector<judge::Pair> pairs =
      judge::pair_cases(base, candidate, document["ignore"], comparison.warnings);
  if (!document["subset"].is_null() && document["subset"].boolean()) {
    const auto dropped =
        std::erase_if(pairs, [](const judge::Pair& pair) { return pair.candidate == nullptr; });
    if (dropped > 0)
      comparison.warnings.push_back(formats::counted(dropped, "case") +
                                    " of the base had no counterpart, and went unjudged");
  }
  const std::vector<std::vector<Gate>> gates = gates_for(pairs, base, candidate, document);
  const std::vector<Gate> distinct = distinct_gates(gates);
  for (const Gate& gate : distinct) comparison.gated.push_back(gate.metric);
  for (Results* side : {&base, &candidate})
    store::add_curves(*side, suite::curves_for(distinct), registry.catalog());

  for (std::size_t i = 0; i < pairs.size(); ++i) {
    std::optional<Failure>& failure =
        comparison.cases.emplace_back(judge::judge_case(pairs[i], gates[i])).failure;
    if (failure && !failure->file.empty())
      failure->file = std::filesystem::path(candidate.directory) / failure->file;
  }
  warn_of_gaps(pairs, base, comparison);
  if (plugin == nullptr || plugin->description().gates.empty())
    warn_of_ungated_columns(candidate, comparison);
  comparison.verdict = outcome_of(pairs, comparison.cases, base.covers_all_cases);
  return comparison;
}

}  // namespace runbench
