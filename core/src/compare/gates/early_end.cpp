#include "compare/gates/early_end.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "measure/metrics.hpp"

namespace runbench::comparison {
namespace {

/// A job that trains for a fixed time takes a few more or fewer steps from run to run.
constexpr double kLeastShareOfSteps = 0.9;
/// Steps that are not logged, such as those of the warm-up, make the proportion inexact.
constexpr double kProportionTolerance = 1.5;

/// A job takes fewer steps if a setting with one of these words in its name falls.
constexpr std::array kAmountsOfWork{"step", "iter", "epoch", "sample", "token", "limit", "batches"};
/// A job also takes or logs fewer steps if one of these rises.
constexpr std::array kWorkPerStep{"batch", "bs",   "accum", "seq",      "gpu",   "npu", "device",
                                  "node",  "proc", "world", "interval", "every", "log", "freq"};

/// Returns whether the setting changed the number of steps by `share`. In a setting that holds a
/// command line, the word before a number is that number's name.
bool explains(const Difference& setting, double share) {
  if (!setting.base.is_scalar() || !setting.candidate.is_scalar()) return false;
  const auto before = formats::split_list(setting.base.text(), " =,;");
  const auto after = formats::split_list(setting.candidate.text(), " =,;");
  for (std::size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
    const double change =
        Value(after[i]).if_number().value_or(NAN) / Value(before[i]).if_number().value_or(NAN);
    const std::string name = formats::lower_case(i == 0 ? setting.name : after[i - 1]);
    const auto is_in_name = [&](const char* word) { return name.find(word) != std::string::npos; };
    const bool is_relevant = (change < 1 && std::ranges::any_of(kAmountsOfWork, is_in_name)) ||
                             (change > 1 && std::ranges::any_of(kWorkPerStep, is_in_name));
    const double mismatch = std::abs(std::log(std::min(change, 1 / change) / share));
    if (is_relevant && mismatch < std::log(kProportionTolerance)) return true;
  }
  return false;
}

bool is_explained(const CaseResult& base, const CaseResult& candidate, double share) {
  return std::ranges::any_of(formats::differences(base.settings, candidate.settings),
                             [&](const Difference& setting) { return explains(setting, share); });
}

/// A baseline from release 0.1 has no step counts, but its time and speed show the amount of work.
/// A start-up can be much faster the second time, so half of that work must be missing, and the
/// loss must not be the same.
std::optional<std::string> find_missing_work(const CaseResult& base, const CaseResult& candidate) {
  constexpr double kLeastShareOfWork = 0.5;
  constexpr double kSameLoss = 0.01;
  const auto ratio = [&](const char* metric) {
    return value_of(candidate.metrics, metric).value_or(NAN) /
           value_of(base.metrics, metric).value_or(NAN);
  };
  const double speed = ratio(measure::kThroughput);
  const double share =
      ratio(measure::kWallTime) * (std::isnan(speed) ? 1 / ratio(measure::kStepTime) : speed);
  const double seconds = value_of(base.metrics, measure::kWallTime).value_or(0);
  const bool lacks_work = share < kLeastShareOfWork && seconds * (1 - share) > 1;
  if (!lacks_work || std::abs(ratio(measure::kLoss) - 1) < kSameLoss ||
      std::ranges::none_of(candidate.runs, &RunResult::end_unconfirmed) ||
      is_explained(base, candidate, share))
    return std::nullopt;
  return fmt::format("about {:.0f}% of the base's work, judging by its time and speed",
                     100 * share);
}

std::optional<std::string> find_missing_steps(const CaseResult& base, const CaseResult& candidate,
                                              std::int64_t expected) {
  for (const RunResult& run : candidate.runs) {
    const double share = static_cast<double>(run.steps) / static_cast<double>(expected);
    if (run.end_unconfirmed && share < kLeastShareOfSteps && !is_explained(base, candidate, share))
      return fmt::format("{}, but the base took {}", formats::counted(run.steps, "step"), expected);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_early_end(const CaseResult& base, const CaseResult& candidate) {
  std::int64_t expected = 0;
  for (const RunResult& run : base.runs) {
    if (run.status == Status::ok && run.steps > 0 && (expected == 0 || run.steps < expected))
      expected = run.steps;
  }
  const std::optional<std::string> shortfall = expected == 0
                                                   ? find_missing_work(base, candidate)
                                                   : find_missing_steps(base, candidate, expected);
  if (!shortfall) return std::nullopt;
  return fmt::format(
      "the job exited with 0 after {}; if that is intended, set 'done_pattern' or make a new "
      "baseline",
      *shortfall);
}

}  // namespace runbench::comparison
