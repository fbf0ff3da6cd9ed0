// Prints the error rates of a history, for docs/reference/methods.md. Usage: PROGRAM [NIGHTS]
#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "histories.hpp"

namespace runbench::simulation {
namespace {

void print_history_row(std::string_view title, const Climate& climate, int nights) {
  constexpr std::size_t kCases = 120;
  const StepsFound alone = find_steps(climate, 1, 10 * nights);
  const StepsFound among = find_steps(climate, kCases, 10 * nights);
  const auto file =
      std::filesystem::temp_directory_path() / fmt::format("runbench-simulation-{}.db", ::getpid());
  const NightsJudged judged = judge_by_history(climate, kCases, nights, file);
  std::filesystem::remove(file);
  fmt::print("| {} ", title);
  for (const double share :
       {alone.placed, false_change_points(climate, 1, 60, 10 * nights), among.placed,
        among.in_range, false_change_points(climate, kCases, 60, nights), judged.false_alarms,
        judged.caught})
    fmt::print("| {:.1f}% ", 100 * share);
  fmt::print("|\n");
  std::fflush(stdout);
}

void print_history_table(int nights) {
  fmt::print(
      "| Nights | One case: placed | false | 120 cases: placed | in range | any false "
      "| `compare`: false alarm | 10% caught |\n|---|---|---|---|---|---|---|---|\n");
  print_history_row("normal noise", {}, nights);
  print_history_row("heavy tails", {.heavy_tails = true}, nights);
  print_history_row("drift of 3% in 60", {.drift = 0.03}, nights);
  print_history_row("correlation of 0.5", {.memory = 0.5}, nights);
}

}  // namespace
}  // namespace runbench::simulation

int main(int argc, char** argv) {
  const int nights = argc > 1 ? std::atoi(argv[1]) : 1000;
  if (nights < 1) {
    fmt::print(stderr, "Usage: simulate_histories [NIGHTS]\n");
    return 2;
  }
  runbench::simulation::print_history_table(nights);
}
