#include "replay.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <set>
#include <span>

#include "formats/csv.hpp"
#include "formats/files.hpp"
#include "measure/aggregate.hpp"
#include "measure/robust.hpp"
#include "nightly.hpp"
#include "runbench/compare.hpp"
#include "runbench/exit_code.hpp"

namespace runbench::simulation {
namespace {

using Times = std::vector<std::vector<double>>;
using Plants = std::map<std::size_t, int>;  ///< The percent by which each of some cases is slower.

/// A regression is real if this many nights after it are slower than as many before it.
constexpr std::size_t kSpan = 6;

RunResult timed_run(double time, std::size_t index, const Plants& plants) {
  if (plants.contains(index)) time *= 1 + plants.at(index) / 100.0;
  return {.status = Status::ok, .metrics = {{"time", {time, "s", Better::lower}}}};
}

Results results_at(const Times& times, std::size_t position, const Plants& plants = {}) {
  Results results{.plugin = "replayed suite", .gates = {{"time"}}};
  for (std::size_t i = 0; i < times.size(); ++i) {
    results.cases.push_back({.id = std::to_string(i),
                             .params = Value::Map{{"case", i}},
                             .runs = {timed_run(times[i][position], i, plants)}});
  }
  measure::aggregate(results);
  return results;
}

/// The sizes take turns, so `planted` counts the plants so far.
Plants draw_plants(std::size_t cases, std::size_t& planted, std::mt19937_64& random) {
  constexpr std::array kSizes{5, 10, 30};
  Plants plants;
  while (plants.size() < std::max<std::size_t>(1, cases / 20)) {
    if (plants.emplace(random() % cases, kSizes.at(planted % kSizes.size())).second) ++planted;
  }
  return plants;
}

/// The later nights must be slower in 34 of the 36 pairs, and by 1% in the median.
bool began_to_last(std::span<const double> times, std::size_t night) {
  for (std::size_t start = night - 3; start <= night; ++start) {
    const auto before = times.subspan(start - kSpan, kSpan);
    const auto after = times.subspan(start, kSpan);
    std::ptrdiff_t slower = 0;
    for (const double old : before)
      slower += std::ranges::count_if(after, [&](double time) { return time > old; });
    if (slower >= 34 && measure::median(after) > 1.01 * measure::median(before)) return true;
  }
  return false;
}

bool is_false_alarm(const Comparison& comparison, const Times& times, std::size_t night) {
  bool any_real = false;
  for (std::size_t i = 0; i < times.size(); ++i) {
    const bool is_real = began_to_last(times[i], night);
    if (!is_real && comparison.cases[i].verdict == Verdict::worse) return true;
    any_real |= is_real;
  }
  return !any_real && exit_code_of(comparison) != exit_code::kPassed;
}

void try_plants(NightlyJob trial, const Times& times, std::size_t night, const Plants& plants,
                ReplayRates& rates) {
  std::set<std::size_t> red;
  for (std::size_t later = night; later < night + 3; ++later) {
    const Results results = results_at(times, later, plants);
    const Comparison comparison = trial.judge(results);
    for (const auto& [index, size] : plants) {
      if (comparison.cases[index].verdict == Verdict::worse) red.insert(index);
    }
    trial.record(results);
  }
  for (const auto& [index, size] : plants) rates.caught[size].add(red.contains(index));
}

Comparison compare_and_confirm(const Times& times, const Plants& plants) {
  static Registry registry;
  Comparison comparison = compare(results_at(times, 0), results_at(times, 1, plants), {}, registry);
  std::vector<std::size_t> used(times.size(), 2);
  comparison::confirm(comparison, {.has_old_code = true}, [&](const comparison::Suspect& suspect) {
    const std::size_t index = std::stoul(suspect.id);
    const std::size_t next = std::exchange(used[index], used[index] + 2);
    if (next + 2 > times[index].size()) return std::optional<comparison::Rerun>();
    return std::optional(comparison::Rerun{timed_run(times[index][next], index, {}),
                                           timed_run(times[index][next + 1], index, plants)});
  });
  return comparison;
}

}  // namespace

Recording read_recording(const std::filesystem::path& file) {
  const formats::CsvTable table = formats::parse_csv(
      formats::read_text(file), file,
      [](const auto& columns) { return std::ranges::count(columns, "night") > 0; });
  Recording recording{.is_of_repeats = true};
  std::map<std::string, std::map<std::string, double>> cases;
  std::set<std::string> nights;
  for (const Value& row : table.rows) {
    if (row["metric"] == "loss") continue;
    const double value = row["value"].number();
    cases[row["case"].text()][row["night"].text()] =
        row["metric"] == "throughput" ? 1 / value : value;
    nights.insert(row["night"].text());
    recording.is_of_repeats &= row["commit"] == "same";
  }
  for (const auto& [name, by_night] : cases) {
    if (!recording.is_of_repeats && by_night.size() < nights.size()) continue;
    std::vector<double>& times = recording.times.emplace_back();
    for (const auto& [night, time] : by_night) times.push_back(time);
  }
  return recording;
}

ReplayRates replay_history(const Recording& recording) {
  constexpr std::size_t kUnjudged = 12;
  constexpr std::size_t kMostJudged = 120;
  constexpr int kTrialsPerNight = 3;
  const Times& times = recording.times;
  const std::size_t nights = times.empty() ? 0 : times.front().size();
  std::mt19937_64 random(1);
  std::size_t planted = 0;
  ReplayRates rates;
  NightlyJob job;
  for (std::size_t night = 0; night + kSpan <= nights && night < kUnjudged + kMostJudged; ++night) {
    const Results results = results_at(times, night);
    if (night < kUnjudged) {
      job.record(results);
      continue;
    }
    for (int trial = 0; trial < kTrialsPerNight; ++trial)
      try_plants(job, times, night, draw_plants(times.size(), planted, random), rates);
    const Comparison comparison = job.judge(results);
    rates.false_alarms.add(is_false_alarm(comparison, times, night));
    job.record(results);
    if (comparison.verdict == Outcome::regression) job.accept();
  }
  return rates;
}

ReplayRates replay_repeats(const Recording& recording, int trials) {
  Times times = recording.times;
  std::erase_if(times, [](const std::vector<double>& runs) { return runs.size() < 6; });
  std::mt19937_64 random(1);
  std::size_t planted = 0;
  ReplayRates rates;
  for (int trial = 0; trial < trials && !times.empty(); ++trial) {
    for (std::vector<double>& runs : times) std::ranges::shuffle(runs, random);
    const Comparison quiet = compare_and_confirm(times, {});
    rates.false_alarms.add(exit_code_of(quiet) != exit_code::kPassed);
    rates.extra_runs += quiet.confirmation.value_or(Confirmation()).runs /
                        static_cast<double>(times.size()) / trials;
    const Plants plants = draw_plants(times.size(), planted, random);
    const Comparison slowed = compare_and_confirm(times, plants);
    for (const auto& [index, size] : plants)
      rates.caught[size].add(slowed.cases[index].verdict == Verdict::worse);
  }
  return rates;
}

}  // namespace runbench::simulation
