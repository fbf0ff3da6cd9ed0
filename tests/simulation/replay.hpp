// Replays public benchmark figures through the library's own code.
#pragma once

#include <filesystem>
#include <map>
#include <vector>

namespace runbench::simulation {

/// The times of a suite: a list for each case, oldest first.
struct Recording {
  std::vector<std::vector<double>> times;
  bool is_of_repeats = false;  ///< Otherwise it is a history, and all lists have the same length.
};

/// Reads a CSV file with the columns `night`, `commit`, `case`, `metric` and `value`. A
/// `throughput` is inverted, and a `loss` is left out. In a file of repeats, each commit is `same`.
Recording read_recording(const std::filesystem::path& file);

struct Count {
  int hits = 0;
  int trials = 0;

  void add(bool is_hit) {
    hits += is_hit ? 1 : 0;
    ++trials;
  }
  double share() const { return 1.0 * hits / trials; }
};

/// Regressions of each size are planted in a twentieth of the cases at a time.
struct ReplayRates {
  Count false_alarms;
  std::map<int, Count> caught;  ///< By the regression's size in percent.
  double extra_runs = 0;        ///< For each case, where nothing was planted.
};

/// Judges up to 120 nights after the first 12, with no reruns, and accepts each red night. An alarm
/// is false unless a lasting regression began on that night or the three before. A planted
/// regression is caught if it is `worse` within three nights.
ReplayRates replay_history(const Recording& recording);

/// Compares one run of each case with another, and confirms the suspects by pairs of the remaining
/// runs. It uses the cases that have runs for at least two pairs.
ReplayRates replay_repeats(const Recording& recording, int trials);

}  // namespace runbench::simulation
