#include "compare/planned_rates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "compare/statistics/noise.hpp"
#include "compare/statistics/scatter.hpp"
#include "measure/aggregate.hpp"
#include "measure/metrics.hpp"
#include "measure/planned_rates.hpp"
#include "measure/sources.hpp"

namespace runbench::comparison {
namespace {

/// One run, with the time and the epoch of its closing record.
struct Training {
  RunResult* run = nullptr;
  double seconds = 0;
  double epochs = 0;
};

std::vector<Training> trainings_of(CaseResult& result) {
  std::vector<Training> found;
  for (RunResult& run : result.runs) {
    // A baseline leaves out a figure that has no value.
    if (const auto planned = run.metrics.find(measure::kPlannedThroughput);
        planned != run.metrics.end() && !result.metrics.contains(measure::kThroughput)) {
      Figure blank = planned->second;
      blank.value.reset();
      blank.better = Better::higher;
      run.metrics[measure::kThroughput] = result.metrics[measure::kThroughput] = blank;
    }
    const double seconds = value_of(run.metrics, measure::kTrainerRuntime).value_or(0);
    const double epochs = value_of(run.metrics, measure::kEpoch).value_or(0);
    if (measure::is_usable(run) && seconds > 0 && epochs > 0)
      found.push_back({&run, seconds, epochs});
  }
  return found;
}

/// Returns the work a second that a speed stands for, or NaN if it is not the Trainer's own.
double printed_rate(const Training& training, const std::string& name) {
  const auto found = training.run->metrics.find(name);
  if (found == training.run->metrics.end() || found->second.source == measure::kFromProbe)
    return NAN;
  const auto withheld = value_of(training.run->metrics, measure::kPlannedThroughput);
  if (withheld && name == measure::kThroughput) return *withheld;
  const double value = found->second.value.value_or(NAN);
  return name == measure::kStepTime ? 1000 / value : value;
}

bool is_withheld(const Training& training) {
  return value_of(training.run->metrics, measure::kPlannedThroughput).has_value();
}

bool planned_the_same(const Training& one, const Training& other, const std::string& name) {
  constexpr double kRelativeRounding = 0.002;  // Later versions print four significant digits.
  const double work = printed_rate(one, name) * one.seconds;
  return std::abs(printed_rate(other, name) * other.seconds - work) <=
         measure::kTrainerRateRounding * (one.seconds + other.seconds) + kRelativeRounding * work;
}

enum class Data { same, different, unknown };

/// Records come at a steady interval of steps. So on the same data their number follows the epoch,
/// and on other data it stays as it is.
Data compare_data(const Training& base, const Training& candidate) {
  constexpr double kEnoughRecords = 10;
  constexpr double kAlmostAll = 0.98;
  if (base.epochs == candidate.epochs) return Data::same;
  const auto before = static_cast<double>(base.run->steps);
  const auto after = static_cast<double>(candidate.run->steps);
  const bool follows_epoch = before / base.epochs < (after + 1) / candidate.epochs &&
                             after / candidate.epochs < (before + 1) / base.epochs;
  const double fewest = std::min(base.epochs, candidate.epochs);
  // A Trainer that logs once an epoch also stops early only at the end of one.
  const bool logs_epochs =
      std::abs(before - base.epochs) < 1 && std::abs(after - candidate.epochs) < 1;
  if (before == after && (!follows_epoch || before >= kEnoughRecords)) return Data::different;
  if (before != after && follows_epoch)
    return logs_epochs && fewest != std::floor(fewest) ? Data::different : Data::same;
  return fewest > kAlmostAll * std::max(base.epochs, candidate.epochs) ? Data::different
                                                                       : Data::unknown;
}

void warn_once(RunResult& run, std::string warning) {
  if (std::ranges::count(run.warnings, warning) == 0) run.warnings.push_back(std::move(warning));
}

/// Sets a speed of the run from that of `longest`, unless the two agree already.
void correct_speed(const Training& training, const Training& longest, const std::string& name) {
  constexpr double kNegligible = 0.002;
  if (!planned_the_same(training, longest, name) || is_withheld(longest)) return;
  const double share = training.epochs / longest.epochs;
  const double rate = printed_rate(longest, name) * share * longest.seconds / training.seconds;
  if (std::abs(rate / printed_rate(training, name) - 1) < kNegligible && !is_withheld(training))
    return;
  training.run->metrics.at(name).value = name == measure::kStepTime ? 1000 / rate : rate;
  if (share == 1) return;
  warn_once(
      *training.run,
      fmt::format("training stopped at epoch {:g} while another run reached {:g}, so its rates "
                  "were reduced to match",
                  training.epochs, longest.epochs));
}

/// Without a run that is known to have done its planned work, the only exact speed is in epochs.
void use_epochs_as_work(const std::vector<Training>& all, const Training& longest) {
  if (!std::ranges::all_of(all, [&](const Training& training) {
        return planned_the_same(training, longest, measure::kThroughput);
      }))
    return;
  for (const Training& training : all) {
    Figure& speed = training.run->metrics.at(measure::kThroughput);
    speed.value = training.epochs / training.seconds;
    speed.unit = "epochs/s";
  }
}

void drop_speed(const Training& training, const Training& base, const std::string& name) {
  if (!planned_the_same(training, base, name)) return;
  training.run->metrics.at(name).value.reset();
  warn_once(
      *training.run,
      fmt::format(
          "the sides planned the same work but reached epochs {:g} and {:g}, so the "
          "Trainer's rates may count steps that it never took; keep its progress bar in the log",
          base.epochs, training.epochs));
}

void withhold_where_plans_differ(const std::vector<Training>& side,
                                 const std::vector<Training>& others) {
  for (const Training& training : side) {
    if (!planned_the_same(training, others.front(), measure::kThroughput))
      measure::withhold_if_behind(*training.run, *others.front().run);
  }
}

void update_mean(CaseResult& result, const std::string& name) {
  if (!result.metrics.contains(name)) return;
  for (const RunResult& run : result.runs) {
    if (measure::is_usable(run) && value_of(run.metrics, name))
      result.metrics.at(name).unit = run.metrics.at(name).unit;
  }
  const std::vector<double> values = run_values(result, name);
  result.metrics.at(name).value = values.empty() ? std::nullopt : std::optional(mean_of(values));
}

bool has_planned_rates(const CaseResult& result) {
  return std::ranges::any_of(result.runs, [](const RunResult& run) {
    return run.facts.contains(measure::kPlannedRatesFact);
  });
}

}  // namespace

void match_planned_rates(CaseResult& base, CaseResult& candidate) {
  if (!has_planned_rates(base) && !has_planned_rates(candidate)) return;
  std::vector<Training> all = trainings_of(base);
  const std::vector<Training> newer = trainings_of(candidate);
  if (all.empty() || newer.empty()) return;
  const Data data = compare_data(all.front(), newer.front());
  withhold_where_plans_differ(all, newer);
  withhold_where_plans_differ(newer, all);
  all.insert(all.end(), newer.begin(), newer.end());
  const Training longest = std::ranges::max(all, {}, &Training::epochs);
  if (data == Data::same && is_withheld(longest)) use_epochs_as_work(all, longest);

  for (const char* name : {measure::kThroughput, measure::kStepTime, "train_samples_per_second",
                           "train_steps_per_second", "train_tokens_per_second"}) {
    if (data == Data::same) {
      for (const Training& training : all) correct_speed(training, longest, name);
    } else if (data == Data::unknown) {
      for (const Training& training : newer) drop_speed(training, all.front(), name);
    }
    update_mean(base, name);
    update_mean(candidate, name);
  }
}

}  // namespace runbench::comparison
