#include "compare/rerun_evidence.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "compare/levels/level_tracker.hpp"
#include "compare/shift.hpp"
#include "compare/statistics/common_effect.hpp"
#include "compare/statistics/inference.hpp"
#include "compare/statistics/scatter.hpp"

namespace runbench::comparison {
namespace {

/// Earlier noise counts for at most this many degrees of freedom, since tonight's may differ.
constexpr double kMostEarlierDof = 10;

bool is_significant(double distance, double error, double dof, double alpha) {
  return distance > t_quantile(alpha, dof) * error;
}

}  // namespace

const Figure& judged_figure(const Comparison& comparison, std::size_t index,
                            const std::string& metric) {
  return std::ranges::find(comparison.candidate->cases, comparison.cases[index].id, &CaseResult::id)
      ->metrics.at(metric);
}

Evidence::Evidence(const Comparison& comparison, const Question& question,
                   const MetricChange& change, std::size_t questions)
    : change_(change),
      is_shift_(question.is_shift),
      has_history_(comparison.history_entries.has_value()),
      is_timing_(is_timing(question.metric,
                           comparison.cases[question.cases[0]].metrics.at(question.metric).unit)),
      alpha_(kAlpha / 2 / kMostReruns / static_cast<double>(questions)),
      alpha_among_cases_(kAlpha / 2 / static_cast<double>(comparison.cases.size())) {
  const double own = change.own_change.value_or(change.change.value_or(0));
  const double first = has_own_change(change) ? own : change.change.value_or(0);
  const auto better = judged_figure(comparison, question.cases[0], question.metric).better;
  const bool rose = std::abs(first) > change.margin || !better
                        ? first > 0
                        : (better == Better::lower) == (change.base > 0);
  direction_ = rose ? 1 : -1;
  margin_ = std::abs(std::log1p(direction_ * std::min(change.margin, 0.99)));
  suspected_ = direction_ * std::log1p(first);
  common_ = direction_ * (std::log1p(change.change.value_or(0)) - std::log1p(own));
  if (comparison.history_entries.value_or(kFewestForFirmNoise) >= kFewestForFirmNoise)
    set_earlier_noise(comparison, question);
}

void Evidence::add(std::optional<double> base, double candidate) {
  if (base) old_.push_back(*base);
  new_.push_back(candidate);
}

double Evidence::measured_change() const {
  return mean_of(new_) / (old_.empty() ? 1 : mean_of(old_)) - 1;
}

std::optional<Finding> Evidence::finding(bool environment_changed) const {
  const std::optional<Noise> noise = run_noise();
  if (!noise || count() < fewest_reruns()) return std::nullopt;
  if (old_.empty()) return against_level(*noise, alpha_among_cases_);

  const double gap = distance(new_) - distance(old_);
  const double error = noise->sd * std::sqrt(2.0 / count());
  if (gap > margin_ && count() >= 2 && gap_without_largest() > margin_ * kSuspectShareOfMargin &&
      is_significant(gap, error, noise->dof, alpha_)) {
    // The old commit stands for the level only if it is not clearly better than the level.
    const bool old_is_better = -own_distance(old_) > margin_ + 3 * night_noise().value_or(0) &&
                               own_distance(new_) <= margin_;
    return old_is_better && has_history_ ? Finding::fluke : Finding::confirmed;
  }
  // An old commit that is clearly slower than the new code was not built or run as it once was.
  if (-gap > margin_ && is_significant(-gap, error, noise->dof, alpha_))
    return against_level(*noise, alpha_among_cases_);
  if (!rules_out_suspicion(gap, error, noise->dof)) return std::nullopt;
  return without_a_gap(*noise, environment_changed);
}

bool Evidence::casts_doubt() const {
  constexpr std::size_t kFewestPairs = 4;
  const std::optional<Noise> noise = old_.size() >= kFewestPairs ? run_noise() : std::nullopt;
  return noise && !is_significant(distance(new_) - distance(old_),
                                  noise->sd * std::sqrt(2.0 / count()), noise->dof, kAlpha / 2);
}

/// Most suspects are barely beyond the margin, and one rerun may clear those.
int Evidence::fewest_reruns() const {
  if (is_shift_) return static_cast<int>(kCasesOfShift);
  return suspected_ < 2 * margin_ ? 1 : 2;
}

void Evidence::set_earlier_noise(const Comparison& comparison, const Question& question) {
  std::vector<double> variances;
  for (const std::size_t index : question.cases) {
    const MetricChange& change = comparison.cases[index].metrics.at(question.metric);
    if (change.noise) variances.push_back(*change.noise * *change.noise);
    dof_ += has_history_ ? kMostEarlierDof : change.base_runs + change.candidate_runs - 2;
  }
  dof_ = std::clamp(dof_, 1.0, kMostEarlierDof);
  if (!variances.empty()) earlier_ = std::sqrt(mean_of(variances));
}

double Evidence::distance(const std::vector<double>& ratios) const {
  return direction_ * std::log(mean_of(ratios));
}

/// One wild run must not confirm a regression.
double Evidence::gap_without_largest() const {
  std::vector<double> gaps;
  for (std::size_t i = 0; i < new_.size(); ++i)
    gaps.push_back(direction_ * std::log(new_[i] / old_[i]));
  gaps.erase(std::ranges::max_element(gaps));
  return mean_of(gaps);
}

/// A slow night that all cases share is the shift's question, and not that of a single case.
double Evidence::own_distance(const std::vector<double>& ratios) const {
  return distance(ratios) - common_;
}

/// Returns the noise of a whole night, if a history shows it.
std::optional<double> Evidence::night_noise() const {
  return has_history_ && earlier_ ? change_.noise : std::nullopt;
}

std::optional<Noise> Evidence::run_noise() const {
  const std::optional<Noise> measured = old_.empty() ? unpaired_noise(std::array{1.0}, new_)
                                        : is_shift_  ? paired_noise(old_, new_)
                                                     : unpaired_noise(old_, new_);
  if (earlier_.value_or(0) == 0) return measured;
  const Noise earlier{earlier_.value_or(0), dof_};
  return measured ? pooled(earlier, *measured) : earlier;
}

/// Of a large suspected change, the reruns need to rule out only half.
bool Evidence::rules_out_suspicion(double distance, double error, double dof) const {
  const double limit = std::max(kMarginsToRuleOut * margin_, suspected_ / 2);
  return distance <= margin_ + kRounding && distance + t_quantile(kAlpha, dof) * error < limit;
}

/// Judges the new runs alone. More runs do not average out what the whole night shares.
std::optional<Finding> Evidence::against_level(const Noise& noise, double alpha) const {
  const double of_runs = noise.sd * noise.sd / count();
  const double away = std::min(distance(new_), own_distance(new_));
  if (rules_out_suspicion(away, std::sqrt(of_runs), noise.dof)) return Finding::fluke;

  const double of_night = std::pow(night_noise().value_or(noise.sd), 2);
  const double of_a_run = std::pow(unpaired_noise(std::array{1.0}, new_).value_or(noise).sd, 2);
  const double shared = night_noise() ? std::max(0.0, of_night - (is_shift_ ? 0 : of_a_run)) : 0;
  const double error = std::sqrt(of_runs + shared + of_night / std::max(change_.base_runs, 1));
  const bool may_be_drift = is_shift_ && !has_history_ && change_.verdict != Verdict::worse;
  if (count() >= 2 && !may_be_drift && away > margin_ &&
      is_significant(away, error, noise.dof, alpha))
    return Finding::confirmed;
  return std::nullopt;
}

/// A level of a few nights may have been fast by chance. Every later night would then be slow.
bool Evidence::may_be_a_lucky_level(const Noise& noise) const {
  if (!has_history_ || (night_noise() && change_.base_runs >= int{kFewestNightsOfLevel}))
    return false;
  const double error = std::max(noise.sd, change_.noise.value_or(0)) *
                       std::sqrt(1.0 / std::max(change_.base_runs, 1) + 0.5 / count());
  return (own_distance(new_) + own_distance(old_)) / 2 < kClearOfNoise * error;
}

/// Decides what it means that the old commit and the new code are alike.
std::optional<Finding> Evidence::without_a_gap(const Noise& noise, bool environment_changed) const {
  const double away = std::min({distance(new_), own_distance(new_)});
  if (away <= margin_ + kRounding) return Finding::fluke;
  if ((own_distance(new_) + own_distance(old_)) / 2 <=
      std::max(margin_, kUnusualDeviations * night_noise().value_or(0)))
    return Finding::none;
  if (is_timing_ && !environment_changed)
    return may_be_a_lucky_level(noise) ? Finding::none : Finding::slow_night;
  if (against_level(noise, alpha_) == Finding::confirmed)
    return environment_changed ? Finding::environment : Finding::confirmed;
  return std::nullopt;
}

}  // namespace runbench::comparison
