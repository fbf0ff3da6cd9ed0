#include "machine.hpp"

#include <cmath>
#include <numbers>
#include <string>

#include "measure/aggregate.hpp"

namespace runbench::simulation {
namespace {

constexpr double kDriftPeriod = 2000;

std::string metric_name(int index) { return "speed" + std::to_string(index); }

}  // namespace

Machine::Machine(const Scenario& scenario, std::mt19937_64& random)
    : scenario_(scenario), random_(&random), tonight_(scenario.cases) {
  for (int i = 0; i < scenario.cases; ++i) {
    const double spread = i == 0 ? 1 : std::exp(0.3 * normal_(random));
    noise_.push_back(scenario.noise * (i < scenario.cases - scenario.wild_cases ? spread : 5));
  }
  begin_night();
}

void Machine::begin_night() {
  clock_ = std::uniform_real_distribution<>(0, kDriftPeriod)(*random_);
  if (scenario_.case_drift == 0) return;
  for (double& effect : tonight_) effect = scenario_.case_drift * normal_(*random_);
}

Results Machine::blank_results() const {
  Results results{.plugin = "simulated suite"};
  for (int i = 0; i < scenario_.metrics; ++i) results.gates.push_back({metric_name(i)});
  for (int i = 0; i < scenario_.cases; ++i)
    results.cases.push_back({.id = std::to_string(i), .params = Value::Map{{"case", i}}});
  return results;
}

RunResult Machine::run(std::size_t index, const Slowdown& slowdown) {
  const double drift = scenario_.drift * std::sin(2 * std::numbers::pi * ++clock_ / kDriftPeriod);
  const bool is_slowed =
      index >= slowdown.first_case && index < slowdown.first_case + slowdown.cases;
  RunResult result{.status = Status::ok};
  for (int i = 0; i < scenario_.metrics; ++i) {
    const double luck =
        scenario_.heavy_tails ? heavy_(*random_) / std::numbers::sqrt3 : normal_(*random_);
    const double speed = is_slowed && i == 0 ? 1000 * (1 - slowdown.size) : 1000;
    result.metrics[metric_name(i)] = {
        speed * std::exp(noise_[index] * luck + drift + tonight_[index]), "steps/s",
        Better::higher};
  }
  return result;
}

Results Machine::sweep(int runs, const Slowdown& slowdown) {
  begin_night();
  Results results = blank_results();
  for (int repeat = 0; repeat < runs; ++repeat) {
    for (std::size_t i = 0; i < results.cases.size(); ++i)
      results.cases[i].runs.push_back(run(i, slowdown));
  }
  measure::aggregate(results);
  return results;
}

}  // namespace runbench::simulation
