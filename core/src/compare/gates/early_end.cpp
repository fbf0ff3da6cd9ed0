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

/// Returns the steps of the base's shortest run, or 0 if it has no count. A baseline from release
/// 0.1 has none, but it may have a curve, which has one value for each step.
std::int64_t fewest_steps(const CaseResult& base) {
  std::int64_t fewest = 0;
  for (const RunResult& run : base.runs) {
    std::int64_t steps = run.steps;
    for (const auto& [name, curve] : run.curves) {
      if (run.steps == 0) steps = std::max<std::int64_t>(steps, std::ssize(curve.values));
    }
    if (run.status == Status::ok && steps > 0 && (fewest == 0 || steps < fewest)) fewest = steps;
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

EarlyEnd certain_end(std::string_view shortfall) {
  return {fmt::format(
      "the job exited with 0 after {}; if that is intended, set 'done_pattern' or make a new "
      "baseline",
      shortfall)};
}

/// Returns the largest share of the base's work that the new side's time and speed allow. The
/// base's quickest run counts, and a lower speed does not lengthen the start-up.
std::optional<double> apparent_share_of_work(const CaseResult& base, const CaseResult& candidate) {
  double seconds = value_of(base.metrics, measure::kWallTime).value_or(NAN);
  for (const RunResult& run : base.runs) {
    if (run.status == Status::ok)
      seconds = std::fmin(seconds, value_of(run.metrics, measure::kWallTime).value_or(NAN));
  }
  const double share = value_of(candidate.metrics, measure::kWallTime).value_or(NAN) / seconds *
                       std::fmax(ratio_of_speeds(base, candidate), 1);
  const bool lacks_work = share < kLeastShareOfSteps && seconds * (1 - share) > 1;
  if (!lacks_work || is_explained(base, candidate, share)) return std::nullopt;
  return share;
}

/// Without a step count, only the base's time and speed suggest its work. A start-up can be much
/// faster the second time, so only the job's own counter makes a stop certain.
std::optional<EarlyEnd> find_missing_work(const CaseResult& base, const CaseResult& candidate) {
  const std::optional<double> share = apparent_share_of_work(base, candidate);
  const auto run = std::ranges::find_if(candidate.runs, [](const RunResult& one) {
    return one.end_unconfirmed && one.steps > 0 && !one.facts.contains(measure::kMeantToEndFact);
  });
  if (!share || run == candidate.runs.end()) return std::nullopt;
  if (const auto stop = run->facts.find(measure::kStoppedAtFact); stop != run->facts.end())
    return certain_end(stop->second + ", in less time than the base took");
  return EarlyEnd{
      fmt::format("the job's time covers about {:.0f}% of the base's work, so it either stopped "
                  "early or started faster; the base has no step count to tell, so make a new "
                  "baseline with 'runbench baseline', or set 'done_pattern'",
                  100 * *share),
      false};
}

}  // namespace

std::optional<EarlyEnd> find_early_end(const CaseResult& base, const CaseResult& candidate) {
  const std::int64_t expected = fewest_steps(base);
  if (expected == 0) return find_missing_work(base, candidate);
  for (const RunResult& run : candidate.runs) {
    const double share = static_cast<double>(run.steps) / static_cast<double>(expected);
    if (run.end_unconfirmed && share < kLeastShareOfSteps &&
        !is_explained(base, candidate, share)) {
      return certain_end(
          fmt::format("{}, but the base took {}", formats::counted(run.steps, "step"), expected));
    }
  }
  return std::nullopt;
}

void confirm_end_by_loss(const CaseResult& base, CaseResult& candidate) {
  constexpr double kSameValue = 1e-9;
  const double median = value_of(base.metrics, measure::kLoss).value_or(NAN);
  if (fewest_steps(base) > 0) return;
  for (RunResult& run : candidate.runs) {
    const auto loss = run.metrics.find(measure::kLoss);
    if (loss != run.metrics.end() && loss->second.median != loss->second.value &&
        std::abs(loss->second.median.value_or(NAN) / median - 1) < kSameValue)
      run.facts[measure::kMeantToEndFact] = "yes";
  }
}

}  // namespace runbench::comparison
