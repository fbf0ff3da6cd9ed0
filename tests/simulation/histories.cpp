#include "histories.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "compare/trends/change_points.hpp"
#include "measure/aggregate.hpp"
#include "runbench/compare.hpp"

namespace runbench::simulation {
namespace {

class SimulatedCase {
 public:
  SimulatedCase(const Climate& climate, std::mt19937_64& random)
      : climate_(climate),
        random_(&random),
        noise_(std::lognormal_distribution(std::log(0.015), 0.3)(random)),
        slope_((random() % 2 == 0 ? 1 : -1) * climate.drift / 60),
        error_(shock()) {}

  double next_night() {
    error_ = climate_.memory * error_ + std::sqrt(1 - climate_.memory * climate_.memory) * shock();
    return std::exp(slope_ * night_++ + noise_ * error_);
  }

 private:
  double shock() {
    return climate_.heavy_tails ? std::student_t_distribution(3.0)(*random_) / std::sqrt(3.0)
                                : std::normal_distribution()(*random_);
  }

  Climate climate_;
  std::mt19937_64* random_;
  double noise_;
  double slope_;
  double error_;
  int night_ = 0;
};

std::vector<ChangePoint> change_points(SimulatedCase simulated, std::size_t nights,
                                       std::size_t step_at, std::size_t cases) {
  Trend trend{.better = Better::higher};
  for (std::size_t night = 0; night < nights; ++night) {
    trend.entries.push_back(night);
    trend.values.push_back(simulated.next_night() * (night < step_at ? 1 : 0.95));
  }
  comparison::find_change_points(std::array{&trend}, {}, cases);
  return trend.change_points;
}

Results run_night(std::vector<SimulatedCase>& suite) {
  Results results{.plugin = "simulated suite", .gates = {{"throughput"}}};
  for (SimulatedCase& simulated : suite) {
    const std::size_t number = results.cases.size();
    const Figures figures{{"throughput", {simulated.next_night(), "", Better::higher}}};
    results.cases.push_back({.id = fmt::format("n={}", number),
                             .params = Value::Map{{"n", number}},
                             .runs = {{.status = Status::ok, .metrics = figures}}});
  }
  measure::aggregate(results);
  return results;
}

Results slowed(Results results, std::size_t index) {
  std::optional<double>& rate = results.cases[index].runs[0].metrics["throughput"].value;
  rate = rate.value_or(0) * 0.9;
  measure::aggregate(results);
  return results;
}

}  // namespace

double false_change_points(const Climate& climate, std::size_t cases, std::size_t nights,
                           int trials) {
  std::mt19937_64 random(1);
  int alarms = 0;
  for (int trial = 0; trial < trials; ++trial) {
    bool any = false;
    for (std::size_t i = 0; i < cases; ++i)
      any |= !change_points({climate, random}, nights, nights, cases).empty();
    alarms += any ? 1 : 0;
  }
  return 1.0 * alarms / trials;
}

StepsFound find_steps(const Climate& climate, std::size_t cases, int trials) {
  std::mt19937_64 random(1);
  StepsFound found;
  for (int trial = 0; trial < trials; ++trial) {
    const std::size_t at = 10 + random() % 41;
    const std::vector<ChangePoint> points = change_points({climate, random}, 60, at, cases);
    const auto share = [&](auto holds) {
      return std::ranges::any_of(points, holds) ? 1.0 / trials : 0;
    };
    found.placed += share(
        [&](const ChangePoint& point) { return point.after + 1 >= at && point.after <= at + 1; });
    found.in_range +=
        share([&](const ChangePoint& point) { return point.from < at && at <= point.to; });
  }
  return found;
}

NightsJudged judge_by_history(const Climate& climate, std::size_t cases, int nights,
                              const std::filesystem::path& file) {
  constexpr int kUnjudged = 20;
  std::mt19937_64 random(1);
  std::vector<SimulatedCase> simulated;
  while (simulated.size() < cases) simulated.emplace_back(climate, random);
  const Suite suite(Value::Map{{"history", file.string()}});
  Registry registry;
  NightsJudged found;
  Results last;
  for (int night = -kUnjudged; night < nights; ++night) {
    Results results = run_night(simulated);
    if (night >= 0) {
      const std::size_t slow = random() % cases;
      if (compare(last, results, suite, registry).verdict == Outcome::regression)
        found.false_alarms += 1.0 / nights;
      if (compare(last, slowed(results, slow), suite, registry).cases[slow].verdict ==
          Verdict::worse)
        found.caught += 1.0 / nights;
    }
    add_to_history(file, results);
    last = std::move(results);
  }
  return found;
}

}  // namespace runbench::simulation
