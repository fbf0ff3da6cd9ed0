#include "nights.hpp"

#include <cmath>
#include <numbers>
#include <random>

#include "measure/aggregate.hpp"
#include "runbench/compare.hpp"
#include "search/ab/interleaving.hpp"

namespace runbench::simulation {
namespace {

using search::Side;

std::string metric_name(int index) { return "speed" + std::to_string(index); }

/// A machine and a suite, both drawn afresh for each night.
class Night {
 public:
  Night(const Scenario& scenario, std::mt19937_64& random) : scenario_(scenario), random_(random) {
    for (int i = 0; i < scenario.cases; ++i) {
      const double spread = i == 0 ? 1 : std::exp(0.3 * normal_(random_));
      noise_.push_back(scenario.noise * (i < scenario.cases - scenario.wild_cases ? spread : 5));
    }
    let_time_pass();
  }

  void let_time_pass() { clock_ = std::uniform_real_distribution<>(0, kDriftPeriod)(random_); }

  Results blank_results() const {
    Results results;
    for (int i = 0; i < scenario_.metrics; ++i) results.gates.push_back({metric_name(i)});
    for (int i = 0; i < scenario_.cases; ++i)
      results.cases.push_back({.id = std::to_string(i), .params = Value::Map{{"case", i}}});
    return results;
  }

  RunResult run(Side side, std::size_t index) {
    const double drift = scenario_.drift * std::sin(2 * std::numbers::pi * ++clock_ / kDriftPeriod);
    RunResult result{.status = Status::ok};
    for (int i = 0; i < scenario_.metrics; ++i) {
      const double luck =
          scenario_.heavy_tails ? heavy_(random_) / std::numbers::sqrt3 : normal_(random_);
      const double slowdown = side == Side::b && index == 0 && i == 0 ? scenario_.slowdown : 0;
      result.metrics[metric_name(i)] = {
          1000 * (1 - slowdown) * std::exp(noise_[index] * luck + drift), "", Better::higher};
    }
    return result;
  }

  /// Repeats go round the cases, as the scheduler's do.
  Results sweep(Side side, int runs) {
    Results results = blank_results();
    for (int repeat = 0; repeat < runs; ++repeat) {
      for (std::size_t i = 0; i < results.cases.size(); ++i)
        results.cases[i].runs.push_back(run(side, i));
    }
    measure::aggregate(results);
    let_time_pass();
    return results;
  }

 private:
  static constexpr double kDriftPeriod = 2000;

  const Scenario& scenario_;
  std::mt19937_64& random_;
  std::normal_distribution<> normal_;
  std::student_t_distribution<> heavy_{3};
  std::vector<double> noise_;
  double clock_ = 0;
};

template <class Judge>
Tally tally_nights(const Scenario& scenario, int nights, std::uint64_t seed, Judge judge) {
  std::mt19937_64 random(seed);
  Tally tally;
  const double night_share = 1.0 / nights;
  const double case_share = night_share / scenario.cases;
  for (int i = 0; i < nights; ++i) {
    Night night(scenario, random);
    const std::vector<CaseComparison> cases = judge(night);
    bool any_worse = false;
    for (const CaseComparison& judged : cases) {
      any_worse = any_worse || judged.verdict == Verdict::worse;
      if (judged.verdict == Verdict::unsure) tally.unsure_cases += case_share;
      tally.runs += judged.metrics.begin()->second.candidate_runs * case_share;
    }
    if (any_worse) tally.any_worse += night_share;
    if (cases.front().verdict == Verdict::worse) tally.first_worse += night_share;
    if (cases.front().verdict == Verdict::same) tally.first_same += night_share;
    if (cases.front().verdict == Verdict::better) tally.first_better += night_share;
  }
  return tally;
}

}  // namespace

Tally simulate_compare(const Scenario& scenario, int runs, int nights, std::uint64_t seed) {
  Registry registry;
  return tally_nights(scenario, nights, seed, [&](Night& night) {
    Results base = night.sweep(Side::a, runs);
    return compare(std::move(base), night.sweep(Side::b, runs), {}, registry).cases;
  });
}

Tally simulate_ab(const Scenario& scenario, int nights, std::uint64_t seed) {
  return tally_nights(scenario, nights, seed, [&](Night& night) {
    Results a = night.blank_results();
    Results b = night.blank_results();
    std::vector<comparison::Pair> pairs;
    for (std::size_t i = 0; i < a.cases.size(); ++i) pairs.push_back({&a.cases[i], &b.cases[i]});
    return search::run_interleaved(
        a, b, pairs, {.gates = b.gates}, [&](const search::RunRequest& request) {
          return std::optional(night.run(request.side, request.case_index));
        });
  });
}

}  // namespace runbench::simulation
