#include "compare/gates/early_end.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "measure/metrics.hpp"
#include "measure/printed_plan.hpp"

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

/// Returns the steps of the base's shortest run, or 0 if it has no count.
std::int64_t fewest_steps(const CaseResult& base) {
  std::int64_t fewest = 0;
  for (const RunResult& run : base.runs) {
    if (run.status == Status::ok && run.steps > 0 && (fewest == 0 || run.steps < fewest))
      fewest = run.steps;
  }
  return fewest;
}

double ratio_of(const char* metric, const CaseResult& base, const CaseResult& candidate) {
  return value_of(candidate.metrics, metric).value_or(NAN) /
         value_of(base.metrics, metric).value_or(NAN);
}

/// Returns NaN unless both sides have a speed.
double ratio_of_speeds(const CaseResult& base, const CaseResult& candidate) {
  const double ratio = ratio_of(measure::kThroughput, base, candidate);
  return std::isnan(ratio) ? 1 / ratio_of(measure::kStepTime, base, candidate) : ratio;
}

/// A baseline from release 0.1 has no step counts, but its time and speed suggest the amount of
/// work. Returns the share of it that a job without a closing line did, if that seems too small.
std::optional<double> apparent_share_of_work(const CaseResult& base, const CaseResult& candidate) {
  const double speed = ratio_of_speeds(base, candidate);
  const double share =
      ratio_of(measure::kWallTime, base, candidate) * (std::isnan(speed) ? 1 : speed);
  const double seconds = value_of(base.metrics, measure::kWallTime).value_or(0);
  const auto may_have_stopped = [](const RunResult& run) {
    return run.end_unconfirmed && run.steps > 0;
  };
  const bool lacks_work = share < kLeastShareOfSteps && seconds * (1 - share) > 1;
  if (!lacks_work || std::ranges::none_of(candidate.runs, may_have_stopped) ||
      is_explained(base, candidate, share))
    return std::nullopt;
  return share;
}

/// A start-up can be much faster the second time. So the job's own counter must confirm the stop,
/// or else half of the work must be missing, and the loss must not be the same.
std::optional<std::string> find_missing_work(const CaseResult& base, const CaseResult& candidate) {
  constexpr double kLeastShareOfWork = 0.5;
  constexpr double kSameLoss = 0.01;
  const std::optional<double> share = apparent_share_of_work(base, candidate);
  if (!share) return std::nullopt;
  for (const RunResult& run : candidate.runs) {
    if (const auto stop = run.facts.find(measure::kStoppedAtFact); stop != run.facts.end())
      return fmt::format("{} steps, in less time than the base took", stop->second);
  }
  if (*share >= kLeastShareOfWork || std::isnan(ratio_of_speeds(base, candidate)) ||
      std::abs(ratio_of(measure::kLoss, base, candidate) - 1) < kSameLoss)
    return std::nullopt;
  return fmt::format("about {:.0f}% of the base's work, judging by its time and speed",
                     100 * *share);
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
  const std::int64_t expected = fewest_steps(base);
  const std::optional<std::string> shortfall = expected == 0
                                                   ? find_missing_work(base, candidate)
                                                   : find_missing_steps(base, candidate, expected);
  if (!shortfall) return std::nullopt;
  return fmt::format(
      "the job exited with 0 after {}; if that is intended, set 'done_pattern' or make a new "
      "baseline",
      *shortfall);
}

bool may_hide_early_end(const CaseResult& base, const CaseResult& candidate) {
  return fewest_steps(base) == 0 && apparent_share_of_work(base, candidate) &&
         !find_missing_work(base, candidate);
}

}  // namespace runbench::comparison
