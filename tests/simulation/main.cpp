// Prints the error rates of the verdicts, for docs/reference/methods.md. Usage: PROGRAM [NIGHTS]
#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "nights.hpp"

namespace runbench::simulation {
namespace {

void print_row(std::string_view title, const Scenario& scenario, int nights) {
  constexpr int kRuns = 5;
  const Tally quiet = simulate_compare(scenario, {}, kRuns, nights, 1);
  const Tally slower = simulate_compare(scenario, {0.05}, kRuns, nights, 2);
  const Tally quiet_ab = simulate_ab(scenario, {}, nights, 3);
  const Tally slower_ab = simulate_ab(scenario, {0.03}, nights, 4);
  fmt::print("| {} | {:.1f}% | {:.1f}% | {:.0f}% | {:.1f}% | {:.1f}% | {:.1f}% | {:.2f} |\n", title,
             100 * quiet.alarms, 100 * slower.first_worse, 100 * quiet.unsure_cases,
             100 * quiet_ab.alarms, 100 * slower_ab.first_worse, 100 * slower_ab.first_same,
             slower_ab.runs);
  std::fflush(stdout);
}

void print_table(int nights) {
  fmt::print(
      "| Runs | `compare`: false alarm | 5% caught | cases unsure | `ab`: false alarm | 3% caught "
      "| 3% called `same` | runs a side |\n|---|---|---|---|---|---|---|---|\n");
  print_row("normal noise", {}, nights);
  print_row("heavy tails", {.heavy_tails = true}, nights);
  print_row("drift of 1%", {.drift = 0.01}, nights);
  print_row("drift of 3%", {.drift = 0.03}, nights);
  print_row("5 cases five times as noisy", {.wild_cases = 5}, nights);
  print_row("12 cases, 3 noisy metrics", {.cases = 12, .metrics = 3}, nights);
  print_row("a single case", {.cases = 1}, nights);
}

}  // namespace
}  // namespace runbench::simulation

int main(int argc, char** argv) {
  const int nights = argc > 1 ? std::atoi(argv[1]) : 1000;
  if (nights < 1) {
    fmt::print(stderr, "Usage: simulate_verdicts [NIGHTS]\n");
    return 2;
  }
  runbench::simulation::print_table(nights);
}
