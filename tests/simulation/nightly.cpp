#include "nightly.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "api/api.hpp"
#include "runbench/exit_code.hpp"
#include "runbench/history.hpp"

namespace runbench::simulation {
namespace fs = std::filesystem;
namespace {

/// A history syncs each entry to its disk, so this prefers a folder in memory.
fs::path unused_file() {
  static std::atomic<int> files = 0;
  const fs::path folder = ::access("/dev/shm", W_OK) == 0 ? "/dev/shm" : fs::temp_directory_path();
  return folder / fmt::format("runbench-simulation-{}-{}.db", ::getpid(), ++files);
}

Results dated(Results results, int night) {
  constexpr std::time_t kDay = 86'400;
  results.provenance.set("started", fmt::format("{:%F}", fmt::gmtime(kDay * (night + 1))));
  return results;
}

Comparison run_night(const NightlyJob& job, Machine& machine, const Slowdown& slowdown) {
  Results results = machine.sweep(1, slowdown);
  std::size_t pairs_left = std::max<std::size_t>(results.cases.size() / 2, 4);
  return job.judge(std::move(results), [&](const comparison::Suspect& suspect) {
    if (pairs_left == 0) return std::optional<comparison::Rerun>();
    --pairs_left;
    const std::size_t index = std::stoul(suspect.id);
    return std::optional(comparison::Rerun{machine.run(index), machine.run(index, slowdown)});
  });
}

/// Returns whether the night raised an alarm. Only then is anything accepted.
bool record_and_accept(NightlyJob& job, const Comparison& night) {
  job.record(night);
  if (exit_code_of(night) == exit_code::kPassed) return false;
  job.accept();
  return true;
}

bool is_one_finding(const Comparison& comparison) {
  const auto stands_alone = [](const CaseComparison& judged) {
    return judged.verdict == Verdict::worse && !judged.metrics.begin()->second.in_shift;
  };
  return comparison.verdict == Outcome::regression &&
         std::ranges::none_of(comparison.cases, stands_alone);
}

}  // namespace

NightlyJob::NightlyJob() : file_(unused_file()) {}

NightlyJob::NightlyJob(const NightlyJob& other) : file_(unused_file()), nights_(other.nights_) {
  fs::copy_file(other.file_, file_);
}

NightlyJob::~NightlyJob() {
  std::error_code ignored;
  fs::remove(file_, ignored);
}

Comparison NightlyJob::judge(Results results, const comparison::RerunCallback& rerun) const {
  static Registry registry;
  Comparison comparison = api::compare_with_history(dated(std::move(results), nights_),
                                                    {.judging = {.history = file_}}, registry);
  if (rerun) comparison::confirm(comparison, {.has_old_code = true}, rerun);
  return comparison;
}

void NightlyJob::record(Results results) {
  add_to_history(file_, dated(std::move(results), nights_++));
}

void NightlyJob::record(const Comparison& comparison) {
  Results results = *comparison.candidate;
  results.comparison = comparison;
  record(std::move(results));
}

void NightlyJob::accept() const { accept_regressions(file_); }

NightlyRates simulate_nightly(const Scenario& scenario, int nights) {
  constexpr int kEarly = 20;
  constexpr int kJudged = 25;
  const auto cases = static_cast<std::size_t>(scenario.cases);
  const double share = 1.0 / nights;
  const int histories = (nights + kJudged - 1) / kJudged;
  std::mt19937_64 random(1);
  NightlyRates rates;
  for (int night = 0; night < nights;) {
    Machine machine(scenario, random);
    NightlyJob job;
    job.record(machine.sweep(1));
    for (int i = 1; i < kEarly; ++i) {
      if (record_and_accept(job, run_night(job, machine, {})))
        rates.early_false_alarms += 1.0 / histories / (kEarly - 1);
    }
    for (const int end = std::min(nights, night + kJudged); night < end; ++night) {
      const std::size_t slow = random() % cases;
      if (run_night(job, machine, {0.05, slow}).cases[slow].verdict == Verdict::worse)
        rates.caught += share;
      if (is_one_finding(run_night(job, machine, {0.05, 0, cases}))) rates.shifts_caught += share;

      const Comparison quiet = run_night(job, machine, {});
      rates.extra_runs += share * quiet.confirmation.value_or(Confirmation()).runs / scenario.cases;
      if (record_and_accept(job, quiet)) rates.false_alarms += share;
    }
  }
  return rates;
}

}  // namespace runbench::simulation
