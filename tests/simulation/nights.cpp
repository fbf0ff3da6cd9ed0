#include "nights.hpp"

#include <random>

#include "compare/gates/verdicts.hpp"
#include "runbench/compare.hpp"
#include "runbench/exit_code.hpp"
#include "search/ab/interleaving.hpp"

namespace runbench::simulation {
namespace {

template <class Judge>
Tally tally_nights(const Scenario& scenario, int nights, std::uint64_t seed, Judge judge) {
  std::mt19937_64 random(seed);
  Tally tally;
  const double night_share = 1.0 / nights;
  const double case_share = night_share / scenario.cases;
  for (int i = 0; i < nights; ++i) {
    Machine machine(scenario, random);
    const Comparison comparison = judge(machine);
    const std::vector<CaseComparison>& cases = comparison.cases;
    for (const CaseComparison& judged : cases) {
      if (judged.verdict == Verdict::unsure) tally.unsure_cases += case_share;
      tally.runs += judged.metrics.begin()->second.candidate_runs * case_share;
    }
    if (exit_code_of(comparison) != exit_code::kPassed) tally.alarms += night_share;
    if (cases.front().verdict == Verdict::worse) tally.first_worse += night_share;
    if (cases.front().verdict == Verdict::same) tally.first_same += night_share;
    if (cases.front().verdict == Verdict::better) tally.first_better += night_share;
  }
  return tally;
}

}  // namespace

Tally simulate_compare(const Scenario& scenario, const Slowdown& slowdown, int runs, int nights,
                       std::uint64_t seed) {
  Registry registry;
  return tally_nights(scenario, nights, seed, [&](Machine& machine) {
    Results base = machine.sweep(runs);
    return compare(std::move(base), machine.sweep(runs, slowdown), {}, registry);
  });
}

Tally simulate_ab(const Scenario& scenario, const Slowdown& slowdown, int nights,
                  std::uint64_t seed) {
  return tally_nights(scenario, nights, seed, [&](Machine& machine) {
    Results a = machine.blank_results();
    Results b = machine.blank_results();
    std::vector<comparison::Pair> pairs;
    for (std::size_t i = 0; i < a.cases.size(); ++i) pairs.push_back({&a.cases[i], &b.cases[i]});
    const auto run = [&](const search::RunRequest& request) {
      return std::optional(
          machine.run(request.case_index, request.side == search::Side::b ? slowdown : Slowdown()));
    };
    Comparison comparison{.verdict = Outcome::pass,
                          .cases = search::run_interleaved(a, b, pairs, {.gates = b.gates}, run)};
    comparison::update_verdicts(comparison);
    return comparison;
  });
}

}  // namespace runbench::simulation
