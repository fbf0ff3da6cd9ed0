#include "compare/levels/levels.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "compare/shift.hpp"
#include "compare/statistics/inference.hpp"
#include "measure/robust.hpp"

namespace runbench::comparison {
namespace {

/// The noise is estimated again after this many nights, because it changes over the years.
constexpr std::size_t kNightsPerEstimate = 30;

/// Returns the noise of each tracker, from the nights before `end`.
std::vector<NightNoise> noise_before(std::size_t end, std::span<const LevelTracker> trackers) {
  std::vector<NightNoise> all(trackers.size());
  std::vector<Noise*> relative;
  for (std::size_t i = 0; i < trackers.size(); ++i) {
    all[i].own = nightly_noise(std::span(trackers[i].own_values()).first(end));
    if (std::optional<Noise>& own = all[i].own; own && own->sd > 0 && trackers[i].is_logarithmic())
      relative.push_back(&*own);
  }
  shrink_together(relative);
  for (std::size_t i = 0; i < trackers.size(); ++i) {
    const auto values = std::ranges::count_if(std::span(trackers[i].own_values()).first(end),
                                              [](double value) { return !std::isnan(value); });
    if (std::optional<Noise>& own = all[i].own) own->is_tentative = values < kFewestForFirmNoise;
  }
  return all;
}

/// Gives all nights to the trackers. The last night never counts towards the noise. `common` holds
/// the noise that the common effect adds to each tracker.
void replay(std::span<LevelTracker> trackers, std::span<const double> common, double alpha) {
  const std::size_t last = trackers.front().own_values().size() - 1;
  std::size_t night = 0;
  for (std::size_t end = std::min(last, kNightsPerEstimate + last % kNightsPerEstimate);
       night <= last; end += kNightsPerEstimate) {
    const std::vector<NightNoise> noise = noise_before(end, trackers);
    const std::size_t stop = end == last ? last + 1 : end;
    for (std::size_t i = 0; i < trackers.size(); ++i) {
      trackers[i].set_noise({noise[i].own, common[i], alpha});
      for (std::size_t next = night; next < stop; ++next) trackers[i].observe(next);
    }
    night = stop;
  }
}

/// What the nights of a suite have in common.
struct CommonNights {
  Nightly effects;  ///< Each is relative to the suite's accepted level.
  double noise = 0;
  std::optional<Standing> standing;
};

/// Judges the common effect as a series of its own, so that removing it from the cases hides
/// nothing.
CommonNights judge_common_effect(Nightly effects, SuiteSeries& suite) {
  GatedSeries& series = suite.shift;
  std::vector<double> margins;
  for (const GatedSeries& one : suite.cases) margins.push_back(one.margin);
  series.margin = measure::median(margins);
  series.better = suite.cases.front().better;
  series.is_timing = series.is_shift = true;
  for (const double effect : effects) series.values.push_back(std::exp(effect));
  LevelTracker tracker(series);
  replay({&tracker, 1}, std::array{0.0}, kAlphaOfShift);

  CommonNights common;
  const auto earlier = std::span(effects).first(effects.size() - 1);
  common.noise = nightly_noise(earlier).value_or(Noise()).sd;
  const Nightly levels = tracker.levels();
  if (!std::isnan(effects.back()) && !std::isnan(levels[earlier.size() - 1]))
    common.standing = tracker.standing();
  // A night that is better than chance allows is a real improvement of most cases. Removing all of
  // it would make the other cases look worse.
  const double luckiest = 3 * common.noise;
  for (std::size_t night = 0; night < effects.size(); ++night) {
    double& effect = effects[night] -= levels[night];
    if (series.better == Better::lower && effect < -luckiest) effect = -luckiest;
    if (series.better == Better::higher && effect > luckiest) effect = luckiest;
  }
  common.effects = std::move(effects);
  return common;
}

/// Returns whether the shift does not explain the case's finding.
bool is_own_finding(const MetricChange& change, const MetricChange& shift) {
  if (change.finding == Finding::none) return false;
  const bool is_red = shift.verdict == Verdict::worse;
  if (!is_red && (change.verdict == Verdict::worse || (change.large && !shift.large))) return true;
  // The case's sensitivity is only an estimate, so the plain difference has to agree.
  MetricChange plain = change;
  plain.own_change = (1 + change.change.value_or(0)) / (1 + shift.change.value_or(0)) - 1;
  return has_own_change(change) && has_own_change(plain) &&
         (!is_red || change.finding != Finding::suspect || has_clear_own_change(change));
}

/// Marks the cases that moved with the suite, and returns whether there are any.
bool attribute_to_shift(const Standing& shift, const SuiteSeries& suite,
                        std::vector<Standing>& cases) {
  bool any = false;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    MetricChange& change = cases[i].change;
    const auto& accepted = suite.cases[i].acceptances;
    const bool was_accepted = accepted.lower_bound(shift.first) != accepted.end();
    if (was_accepted || is_own_finding(change, shift.change) || !moved_with(change, shift.change))
      continue;
    join_shift(change, shift.change);
    cases[i].first = shift.first;
    cases[i].good = shift.good;
    cases[i].newest_level = shift.newest_level;
    any = true;
  }
  return any;
}

}  // namespace

SuiteStanding judge_levels(SuiteSeries suite, std::size_t tests) {
  std::vector<LevelTracker> trackers(suite.cases.begin(), suite.cases.end());
  const auto shares_effect = [&](std::size_t i) {
    return suite.cases[i].is_timing && suite.cases[i].margin > 0 && trackers[i].is_logarithmic();
  };
  std::vector<Nightly> logs;
  for (std::size_t i = 0; i < trackers.size(); ++i) {
    if (shares_effect(i)) logs.push_back(trackers[i].own_values());
  }
  const Nightly effects = common_effects(logs);
  const CommonNights common =
      effects.empty() ? CommonNights() : judge_common_effect(effects, suite);
  std::vector<double> common_noise(trackers.size());
  for (std::size_t i = 0; i < trackers.size() && !effects.empty(); ++i) {
    if (!shares_effect(i)) continue;
    const double share = sensitivity(trackers[i].own_values(), effects);
    trackers[i].remove(common.effects, share);
    common_noise[i] = share * common.noise;
  }
  replay(trackers, common_noise, kAlpha / static_cast<double>(tests));

  SuiteStanding found;
  for (const LevelTracker& tracker : trackers) found.cases.push_back(tracker.standing());
  if (common.standing && common.standing->change.finding != Finding::none &&
      attribute_to_shift(*common.standing, suite, found.cases))
    found.shift = common.standing;
  return found;
}

}  // namespace runbench::comparison
