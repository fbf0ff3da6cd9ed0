#include "compare/levels/level_tracker.hpp"

#include <algorithm>
#include <cmath>

#include "compare/statistics/inference.hpp"
#include "measure/robust.hpp"

namespace runbench::comparison {
namespace {

/// A level takes in this many nights, unless it is precise to 10% of the margin before that.
constexpr std::size_t kMostNightsOfLevel = 20;
/// Real nights are correlated, so a test gains little from more nights than this.
constexpr std::size_t kMostNightsTested = 8;
/// A machine's speed wanders over weeks, which neighbouring nights do not show and more nights do
/// not average out. This is the variance allowed for that, as a share of a night's variance.
constexpr double kVarianceOfWandering = 0.5;
/// This many nights show where a series was before an excursion.
constexpr std::size_t kNightsBefore = 6;
/// A few lucky nights must not become the level, because the return would then be a regression.
constexpr std::size_t kNightsToImprove = 5;
/// A night that is this many standard errors from some others does not belong with them.
constexpr double kOutlierErrors = 3;

/// Returns the mean of the nights' values, each clipped to within `limit` of their median.
double clipped_mean(const Nightly& values, std::span<const std::size_t> nights, double limit) {
  if (nights.size() == 1) return values[nights.front()];
  std::vector<double> chosen;
  for (const std::size_t night : nights) chosen.push_back(values[night]);
  const double median = measure::median(chosen);
  double sum = 0;
  for (const double value : chosen) sum += std::clamp(value - median, -limit, limit);
  return median + sum / static_cast<double>(chosen.size());
}

}  // namespace

LevelTracker::LevelTracker(const GatedSeries& series)
    : series_(&series),
      is_logarithmic_(std::ranges::none_of(series.values, [](double one) { return one <= 0; })) {
  for (const double value : series.values)
    whole_.push_back(is_logarithmic_ ? std::log(value) : value);
  own_ = whole_;
}

void LevelTracker::remove(const Nightly& effects, double share) {
  for (std::size_t night = 0; night < own_.size(); ++night) {
    if (!std::isnan(effects[night])) own_[night] -= share * effects[night];
  }
}

void LevelTracker::set_noise(const NightNoise& noise) {
  noise_ = noise;
  critical_t_ = noise.own ? t_quantile(noise.alpha / 2, noise.own->dof) : INFINITY;
}

double LevelTracker::sd() const { return noise_.own ? noise_.own->sd : 0; }

double LevelTracker::relative(double difference) const {
  if (is_logarithmic_) return std::expm1(difference);
  return difference == 0 ? 0 : difference / level_;
}

Finding LevelTracker::finding_of(std::size_t night) const {
  const auto found = series_->findings.find(night);
  return found == series_->findings.end() ? Finding::none : found->second;
}

LevelTracker::Distance LevelTracker::distance_of(Nights nights) const {
  return {direction_ * (clipped_mean(own_, nights, sd()) - level_),
          direction_ * (clipped_mean(whole_, nights, std::hypot(sd(), noise_.common)) - level_),
          std::sqrt(1 / static_cast<double>(nights.size()) +
                    1 / static_cast<double>(level_nights_.size()))};
}

LevelTracker::Nights LevelTracker::newest(std::size_t count) const {
  return Nights(excursion_).last(std::min(count, excursion_.size()));
}

std::vector<std::size_t> LevelTracker::nights_before(std::size_t night) const {
  std::vector<std::size_t> before;
  while (night > std::max(level_nights_.front(), recovery_) && before.size() < kNightsBefore) {
    if (!std::isnan(own_[--night])) before.push_back(night);
  }
  return before;
}

bool LevelTracker::is_regression() const {
  return series_->better != (direction_ > 0 ? Better::higher : Better::lower);
}

bool LevelTracker::is_beyond(double distance, double share_of_margin) const {
  const double change = std::abs(relative(direction_ * distance));
  const double absolute = is_logarithmic_ ? change * std::exp(level_) : distance;
  return distance > 0 && change > share_of_margin * series_->margin + kRounding &&
         absolute > share_of_margin * series_->slack;
}

/// A case's own change and a shift of the suite may each be within the margin while their sum is
/// not. The sum then has to stand out of the noise of both.
bool LevelTracker::stands_out(const Distance& distance, double share_of_margin,
                              double errors) const {
  const double limit = errors * distance.error;
  return distance.own > limit * sd() &&
         (is_beyond(distance.own, share_of_margin) ||
          (is_beyond(distance.whole) && distance.whole > limit * std::hypot(sd(), noise_.common)));
}

bool LevelTracker::is_suspect(std::size_t night) const {
  const Distance distance = distance_of(night);
  return stands_out(distance, kSuspectShareOfMargin, kSuspectDeviations) || is_large(distance) ||
         (is_beyond(distance.own) && (!noise_.own || noise_.own->is_tentative)) ||
         (series_->is_shift && is_regression() && is_beyond(distance.own, kSuspectShareOfMargin));
}

/// If most cases change, the others seem to change the other way once the common effect is removed.
/// So the values as they were measured have to show the change too.
bool LevelTracker::is_significant(const Distance& distance) const {
  return stands_out(distance, 1, critical_t_) && is_beyond(distance.whole) &&
         (is_regression() || distance.whole > distance.own / 2);
}

/// A short history's noise is capped, so that it cannot hide a large regression.
bool LevelTracker::is_large(const Distance& distance) const {
  const auto size = [&](double one) { return std::abs(relative(direction_ * one)); };
  const auto is_clear = [&](double one, double noise) {
    return one > 0 && size(one) > kLargeChange && one > kClearOfNoise * noise;
  };
  return is_beyond(distance.whole) && size(distance.whole) > kLargeChange &&
         (!noise_.own || noise_.own->is_tentative || is_clear(distance.own, sd()) ||
          is_clear(distance.whole, std::hypot(sd(), noise_.common)));
}

bool LevelTracker::has_lasted(std::size_t fewest_nights) const {
  const auto is_large_night = [&](std::size_t night) { return is_large(distance_of(night)); };
  if (excursion_.size() >= fewest_nights &&
      std::ranges::all_of(newest(fewest_nights), is_large_night))
    return true;
  if (excursion_.size() < fewest_nights) return false;

  // A step stands out from the nights right before it too, which a machine's wandering does not.
  const Nights nights = newest(fewest_nights);
  Distance step = distance_of(nights);
  step.own -= std::max(0.0, distance_of(nights_before(nights.front())).own);
  if (is_significant(step)) return true;

  const std::size_t most = std::min(excursion_.size(), kMostNightsTested);
  for (std::size_t count = fewest_nights; count <= most; ++count) {
    Distance distance = distance_of(newest(count));
    distance.error = std::sqrt(distance.error * distance.error + kVarianceOfWandering);
    if (is_significant(distance)) return true;
  }
  return false;
}

/// A timing that has been constant can still have a bad night, but a loss or a memory size cannot.
/// One that has twice left its level for a single night is not deterministic after all.
bool LevelTracker::needs_no_confirmation() const {
  return series_->margin == 0 ||
         (!series_->is_timing && noise_.own && noise_.own->sd == 0 && single_nights_ < 2);
}

bool LevelTracker::has_returned(std::size_t night) const {
  const Distance tonight = distance_of(night);
  if (is_confirmed_ ? stands_out(tonight, 1, kUnusualDeviations) || is_large(tonight)
                    : is_suspect(night))
    return false;
  const double usual = distance_of(newest(kMostNightsTested)).own;
  if (usual - tonight.own >= kOutlierErrors * sd()) return true;

  const Nights earlier = newest(is_confirmed_ ? kNightsToConfirm - 1 : kMostNightsTested - 1);
  std::vector<std::size_t> nights(earlier.begin(), earlier.end());
  nights.push_back(night);
  return !stands_out(distance_of(nights), is_confirmed_ ? 1 : kSuspectShareOfMargin, 1);
}

int LevelTracker::slow_nights_before(std::size_t night) const {
  int count = 0;
  for (const std::size_t earlier : excursion_) {
    if (earlier < night) count = finding_of(earlier) == Finding::slow_night ? count + 1 : 0;
  }
  return count;
}

/// An excursion may have begun by chance before a real change. This finds the newest nights that
/// are the most significant together, and adds the suspects that came right before them.
std::size_t LevelTracker::start_of_excursion() const {
  if (is_confirmed_) return excursion_.front();
  std::pair best{-HUGE_VAL, excursion_.size()};
  double sum = 0;
  for (std::size_t count = 1; count <= excursion_.size(); ++count) {
    sum += distance_of(newest(count).front()).own;
    best = std::max(best, {sum / std::sqrt(count), count});
  }
  std::size_t count = best.second;
  while (count < excursion_.size() && is_suspect(newest(count + 1).front())) ++count;
  return newest(count).front();
}

std::size_t LevelTracker::start_of_newest_level() const {
  const double last = own_[excursion_.back()];
  const Nights nights = newest(kMostNightsOfLevel);
  const auto differs = std::find_if(nights.rbegin(), nights.rend(), [&](std::size_t night) {
    const double difference = std::abs(own_[night] - last);
    return difference > kOutlierErrors * std::sqrt(2) * sd();
  });
  return *differs.base();
}

/// A change is gradual if the nights before it had already covered a third of the distance.
bool LevelTracker::is_gradual(std::size_t first) const {
  const std::vector<std::size_t> before = nights_before(first);
  if (before.size() < kNightsBefore) return false;
  const Distance distance = distance_of(before);
  return distance.own > std::max(distance_of(first).own / 3, 2 * distance.error * sd());
}

void LevelTracker::add_to_level(std::size_t night) {
  const auto count = static_cast<double>(level_nights_.size());
  const bool is_precise = level_nights_.size() >= kFewestNightsOfLevel &&
                          !is_beyond(std::hypot(sd(), noise_.common) / std::sqrt(count), 0.1);
  if (is_precise || level_nights_.size() >= kMostNightsOfLevel) return;
  const Distance distance = distance_of(night);
  const bool is_uncertain = !noise_.own || noise_.own->is_tentative;
  if (is_beyond(std::abs(distance.own), kSuspectShareOfMargin) &&
      (is_uncertain || std::abs(distance.own) > kOutlierErrors * distance.error * sd()))
    return;
  level_nights_.push_back(night);
  level_ += (own_[night] - level_) / (count + 1);
  levels_.rbegin()->second = level_;
}

void LevelTracker::extend_excursion(std::size_t night) {
  excursion_.push_back(night);
  if (is_confirmed_) return;
  const Finding finding = finding_of(night);
  const bool is_recorded =
      finding == Finding::confirmed || finding == Finding::environment ||
      (finding == Finding::slow_night && slow_nights_before(night) + 1 >= kNightsToConfirm);
  const bool is_shown = (needs_no_confirmation() && is_beyond(distance_of(night).whole)) ||
                        (is_suspect(night) && has_lasted(kNightsToConfirm));
  if (is_regression() && (is_recorded || (is_shown && finding != Finding::fluke))) {
    // Pairs found the code of a slow night to be good, so a regression in the code came after it.
    const bool follows_slow_night = finding == Finding::confirmed && slow_nights_before(night) == 1;
    const std::size_t first = follows_slow_night ? night : start_of_excursion();
    std::erase_if(excursion_, [&](std::size_t one) { return one < first; });
    is_confirmed_ = true;
  } else if (!is_regression() && has_lasted(kNightsToImprove) &&
             is_significant(distance_of(newest(kNightsToConfirm)))) {
    restart_level(std::max(start_of_excursion(), start_of_newest_level()), night);
  } else if (excursion_.size() > kMostNightsTested) {
    add_to_level(excursion_.front());
    excursion_.erase(excursion_.begin());
  }
}

/// Leaving out the nights of an excursion that was only chance would bias the level.
void LevelTracker::end_excursion() {
  if (excursion_.size() == 1) ++single_nights_;
  if (is_confirmed_) {
    recovery_ = excursion_.back() + 1;
  } else {
    for (const std::size_t night : excursion_) add_to_level(night);
  }
  excursion_.clear();
  is_confirmed_ = false;
}

void LevelTracker::restart_level(std::size_t first, std::size_t last) {
  level_nights_.clear();
  for (std::size_t night = std::min(first, last); night <= last; ++night) {
    if (!std::isnan(own_[night])) level_nights_.push_back(night);
  }
  good_nights_ = {last};
  level_ = clipped_mean(own_, level_nights_, kOutlierErrors * sd());
  levels_.erase(levels_.lower_bound(level_nights_.front()), levels_.end());
  levels_[level_nights_.front()] = level_;
  excursion_.clear();
  is_confirmed_ = false;
}

void LevelTracker::observe(std::size_t night) {
  if (std::isnan(own_[night])) return;
  if (const auto accepted = series_->acceptances.find(night);
      accepted != series_->acceptances.end())
    return restart_level(accepted->second, night);
  if (level_nights_.empty()) return restart_level(night, night);

  if (!excursion_.empty() && has_returned(night)) end_excursion();
  if (excursion_.empty()) direction_ = own_[night] < level_ ? -1 : 1;
  const bool is_away = is_suspect(night);
  const Finding finding = finding_of(night);
  if (!is_confirmed_ && !(is_away && is_regression()) && finding == Finding::none)
    good_nights_.push_back(night);
  if (is_away || !excursion_.empty()) {
    extend_excursion(night);
    if (finding == Finding::fluke) end_excursion();
  } else if (night + 1 < own_.size()) {
    add_to_level(night);
  }
}

Nightly LevelTracker::levels() const {
  Nightly all(own_.size(), NAN);
  for (const auto& [first, level] : levels_)
    std::fill(all.begin() + static_cast<std::ptrdiff_t>(first), all.end(), level);
  return all;
}

void LevelTracker::give_verdict(MetricChange& change, std::size_t night) const {
  const Distance tonight = distance_of(night);
  change.verdict = Verdict::same;
  if (excursion_.empty()) return;
  if (!is_regression()) {
    if (is_significant(tonight) || has_lasted(kNightsToConfirm)) change.verdict = Verdict::better;
    return;
  }
  change.large = is_large(tonight);
  const Distance all = distance_of(newest(kMostNightsTested));
  const bool may_exceed = is_beyond(std::max(tonight.own, tonight.whole)) ||
                          is_beyond(all.own + kUnusualDeviations * all.error * sd());
  const auto is_of_environment = [&](std::size_t one) {
    return finding_of(one) == Finding::environment;
  };
  if (is_confirmed_) {
    // If tonight looks fixed, more runs can tell whether it is.
    change.verdict = Verdict::worse;
    change.finding = is_suspect(night) ? Finding::confirmed : Finding::suspect;
    if (change.finding == Finding::confirmed && std::ranges::any_of(excursion_, is_of_environment))
      change.finding = Finding::environment;
    if (finding_of(night) != Finding::none) change.finding = finding_of(night);
  } else if (finding_of(night) == Finding::slow_night) {
    change.finding = Finding::slow_night;
    change.large = false;
  } else if (is_suspect(night) && may_exceed) {
    change.verdict = Verdict::unsure;
    change.finding = Finding::suspect;
  }
}

Standing LevelTracker::standing() const {
  const std::size_t night = own_.size() - 1;
  Standing found{.first = night, .good = good_nights_.front(), .newest_level = night};
  MetricChange& change = found.change;
  change.base = is_logarithmic_ ? series_->values[level_nights_.front()] *
                                      std::exp(level_ - whole_[level_nights_.front()])
                                : level_;
  change.candidate = series_->values[night];
  change.change = relative(whole_[night] - level_);
  change.margin = series_->margin;
  change.base_runs = static_cast<int>(level_nights_.size());
  if (own_[night] != whole_[night]) change.own_change = relative(own_[night] - level_);
  if (noise_.own && noise_.own->dof > 1 && (is_logarithmic_ || level_ != 0)) {
    const double reach = t_quantile(kAlpha / 2, noise_.own->dof) * distance_of(night).error *
                         std::hypot(sd(), noise_.common);
    const auto [low, high] = std::minmax(
        {relative(whole_[night] - level_ - reach), relative(whole_[night] - level_ + reach)});
    change.interval = {low, high};
    change.noise = is_logarithmic_ ? sd() : sd() / std::abs(level_);
  }
  give_verdict(change, night);

  if (change.finding != Finding::none) {
    found.first = start_of_excursion();
    found.newest_level = std::max(found.first, start_of_newest_level());
    change.since = Onset{.nights = static_cast<int>(std::ranges::count_if(
                             excursion_, [&](std::size_t one) { return one >= found.first; })),
                         .slow_nights = slow_nights_before(
                             change.finding == Finding::slow_night ? night + 1 : night),
                         .gradual = is_gradual(found.first)};
  }
  if (change.since && change.since->gradual) return found;
  for (const std::size_t good : good_nights_) {
    if (good < found.first) found.good = good;
  }
  return found;
}

}  // namespace runbench::comparison
