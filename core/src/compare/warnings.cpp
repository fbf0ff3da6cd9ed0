#include "compare/warnings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "formats/text.hpp"
#include "measure/speed.hpp"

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
  for (const auto& [name, change] : judged.metrics) {
    const char* how = change.verdict == Verdict::unchecked ? " was not checked:" : ":";
    if (!change.note.empty()) ++counts[fmt::format("'{}'{} {}", name, how, change.note)];
  }
}

}  // namespace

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
