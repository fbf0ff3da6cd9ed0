// Prints the error rates of the nightly gate, for docs/reference/methods.md: first on each CSV file
// of real figures in the folder, and then on made-up nights. Usage: PROGRAM FOLDER [NIGHTS]
#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>
#include <set>
#include <string_view>

#include "nightly.hpp"
#include "replay.hpp"

namespace runbench::simulation {
namespace {

void print_real_row(const std::filesystem::path& file, int trials) {
  const Recording recording = read_recording(file);
  const ReplayRates rates =
      recording.is_of_repeats ? replay_repeats(recording, trials) : replay_history(recording);
  const Count& alarms = rates.false_alarms;
  if (alarms.trials == 0) return fmt::print("| {} | too few figures |\n", file.stem().string());
  fmt::print("| {} | {} | {:.1f}% ({} of {}) ", file.stem().string(),
             recording.is_of_repeats ? fmt::format("pairs, {:.2f} runs a case", rates.extra_runs)
                                     : "three nights",
             100 * alarms.share(), alarms.hits, alarms.trials);
  for (const auto& [size, count] : rates.caught) fmt::print("| {:.0f}% ", 100 * count.share());
  fmt::print("|\n");
  std::fflush(stdout);
}

void print_real_table(const std::filesystem::path& folder, int trials) {
  if (!std::filesystem::is_directory(folder))
    return fmt::print("There are no real figures to replay in {}.\n", folder.string());
  fmt::print(
      "| Real figures | confirmed by | false alarms | 5% caught | 10% caught | 30% caught |\n"
      "|---|---|---|---|---|---|\n");
  using Files = std::filesystem::directory_iterator;
  for (const auto& file : std::set<std::filesystem::path>(Files(folder), Files())) {
    if (file.extension() == ".csv") print_real_row(file, trials);
  }
}

void print_nightly_row(std::string_view title, const Scenario& scenario, int nights) {
  const NightlyRates rates = simulate_nightly(scenario, nights);
  fmt::print("| {} | {:.1f}% | {:.1f}% | {:.2f} | {:.1f}% | {:.1f}% |\n", title,
             100 * rates.false_alarms, 100 * rates.caught, rates.extra_runs,
             100 * rates.shifts_caught, 100 * rates.early_false_alarms);
  std::fflush(stdout);
}

void print_nightly_table(int nights) {
  fmt::print(
      "\n| Simulated nightly | false alarms | 5% caught | extra runs a case "
      "| every case 5% slower: one finding | false alarms in the first 20 nights |\n"
      "|---|---|---|---|---|---|\n");
  print_nightly_row("normal noise", {}, nights);
  print_nightly_row("heavy tails", {.heavy_tails = true}, nights);
  print_nightly_row("common drift of 3%", {.drift = 0.03}, nights);
  print_nightly_row("drift of 1% for each case and night", {.case_drift = 0.01}, nights);
}

}  // namespace
}  // namespace runbench::simulation

int main(int argc, char** argv) try {
  const int nights = argc > 2 ? std::atoi(argv[2]) : 1000;
  if (argc < 2 || nights < 1) {
    fmt::print(stderr, "Usage: simulate_gate FOLDER [NIGHTS]\n");
    return 2;
  }
  runbench::simulation::print_real_table(argv[1], nights);
  runbench::simulation::print_nightly_table(nights);
} catch (const std::exception& error) {
  std::fprintf(stderr, "simulate_gate: %s\n", error.what());
  return 2;
}
