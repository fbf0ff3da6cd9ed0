#include "compare/trends/change_points.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <set>
#include <utility>

#include "compare/statistics/common_effect.hpp"
#include "compare/statistics/inference.hpp"
#include "compare/statistics/noise.hpp"
#include "measure/robust.hpp"

namespace runbench::comparison {
namespace {

/// A shift that lasts for fewer values is an outlier, not a change.
constexpr std::size_t kShortestSegment = 3;

/// The index at which a segment begins, with its 95% confidence bounds.
struct Boundary {
  std::size_t at = 0;
  std::size_t earliest = 0;
  std::size_t latest = 0;
};

struct Segments {
  std::vector<double> levels;  ///< The fitted value at each index.
  std::vector<Boundary> boundaries;
  double dof = 0;  ///< The residual degrees of freedom.
};

/// Fits any segment by least squares in constant time, from prefix sums.
class SegmentFitter {
 public:
  struct Line {
    double mean = 0;
    double slope = 0;
    double cost = 0;  ///< The squared residuals, plus the penalty for a slope.
  };

  SegmentFitter(const std::vector<double>& values, double slope_penalty)
      : slope_penalty_(slope_penalty) {
    for (const double value : values) {
      const auto position = static_cast<double>(sums_.size() - 1);
      const Sums last = sums_.back();
      sums_.push_back(
          {last.values + value, last.squares + value * value, last.moments + position * value});
    }
  }

  Line fit(std::size_t begin, std::size_t end) const {
    const Sums& low = sums_[begin];
    const Sums& high = sums_[end];
    const auto count = static_cast<double>(end - begin);
    const double sum = high.values - low.values;
    const double level_cost = high.squares - low.squares - sum * sum / count;
    const double moment = high.moments - low.moments - middle(begin, end) * sum;
    const double slope = count > 1 ? moment * 12 / (count * (count * count - 1)) : 0;
    const double saving = slope * moment - slope_penalty_;
    return saving > 0 ? Line{sum / count, slope, level_cost - saving}
                      : Line{sum / count, 0, level_cost};
  }

  double mean(std::size_t begin, std::size_t end) const {
    return (sums_[end].values - sums_[begin].values) / static_cast<double>(end - begin);
  }

  double cost_of_split(std::size_t begin, std::size_t at, std::size_t end) const {
    return fit(begin, at).cost + fit(at, end).cost;
  }

  static double middle(std::size_t begin, std::size_t end) {
    return static_cast<double>(begin + end - 1) / 2;
  }

 private:
  struct Sums {
    double values = 0;
    double squares = 0;
    double moments = 0;
  };
  double slope_penalty_;
  std::vector<Sums> sums_{Sums()};
};

using Cuts = std::vector<std::size_t>;  ///< Ascending indices, from 0 to the number of values.

/// Returns the index in [begin, end) with the highest score.
std::size_t best_index(std::size_t begin, std::size_t end, const auto& score) {
  std::pair best{score(begin), begin};
  for (std::size_t at = begin + 1; at < end; ++at) best = std::max(best, {score(at), at});
  return best.second;
}

/// Returns candidates for cuts. For each of the widths 3, 6, 12 and so on, the series is divided
/// into blocks. A block's candidate is the index at which the means on either side differ the most,
/// if a cut there would reduce the squared residuals by more than `least`.
Cuts candidate_cuts(const SegmentFitter& fitter, std::size_t count, double least) {
  std::set<std::size_t> candidates{0, count};
  for (std::size_t width = kShortestSegment; width < count; width *= 2) {
    const auto saving = [&](std::size_t at) {
      const std::size_t left = std::min(width, at);
      const std::size_t right = std::min(width, count - at);
      const double gap = fitter.mean(at, at + right) - fitter.mean(at - left, at);
      return gap * gap * static_cast<double>(left * right) / static_cast<double>(left + right);
    };
    const std::size_t end = count - kShortestSegment + 1;
    for (std::size_t block = kShortestSegment; block < end; block += width) {
      const std::size_t best = best_index(block, std::min(block + width, end), saving);
      if (saving(best) > least) candidates.insert(best);
    }
  }
  return {candidates.begin(), candidates.end()};
}

/// Returns the subset of the candidates with the least total cost, by dynamic programming.
Cuts cheapest_cuts(const SegmentFitter& fitter, const Cuts& candidates, double penalty) {
  std::vector<double> costs(candidates.size(), INFINITY);  // The least cost up to each candidate.
  std::vector<std::size_t> previous(candidates.size());
  costs.front() = 0;
  for (std::size_t end = 1; end < candidates.size(); ++end) {
    for (std::size_t begin = 0; candidates[begin] + kShortestSegment <= candidates[end]; ++begin) {
      const double cost =
          costs[begin] + fitter.fit(candidates[begin], candidates[end]).cost + penalty;
      if (cost >= costs[end]) continue;
      costs[end] = cost;
      previous[end] = begin;
    }
  }
  Cuts cuts;
  for (std::size_t i = candidates.size() - 1; i > 0; i = previous[i]) cuts.push_back(candidates[i]);
  cuts.push_back(0);
  return {cuts.rbegin(), cuts.rend()};
}

/// Chooses among the candidates, and then moves each cut to the best index between its neighbours.
/// A steady series has few candidates, so the quadratic search is short.
Cuts find_cuts(const SegmentFitter& fitter, std::size_t count, double penalty) {
  Cuts cuts = cheapest_cuts(fitter, candidate_cuts(fitter, count, penalty / 4), penalty);
  for (std::size_t i = 1; i + 1 < cuts.size(); ++i) {
    const std::size_t begin = cuts[i - 1];
    const std::size_t end = cuts[i + 1];
    cuts[i] = best_index(begin + kShortestSegment, end - kShortestSegment + 1,
                         [&](std::size_t at) { return -fitter.cost_of_split(begin, at, end); });
  }
  return cuts;
}

/// Bounds a cut by the indices that fit nearly as well. The likelihood ratio statistic of the true
/// index is below x with a probability that tends to (1 - exp(-x/2))^2, which is 95% at 7.35.
Boundary bound_cut(const SegmentFitter& fitter, const Cuts& cuts, std::size_t index,
                   double variance) {
  constexpr double kNearlyAsWell = 7.35;
  const std::size_t begin = cuts[index - 1];
  const std::size_t end = cuts[index + 1];
  Boundary boundary{cuts[index], cuts[index], cuts[index]};
  const double limit = fitter.cost_of_split(begin, boundary.at, end) + kNearlyAsWell * variance;
  for (std::size_t at = begin + 1; at < end; ++at) {
    if (fitter.cost_of_split(begin, at, end) > limit) continue;
    boundary.earliest = std::min(boundary.earliest, at);
    boundary.latest = std::max(boundary.latest, at);
  }
  return boundary;
}

/// Fits the values by least squares with flat or sloping segments, at a `penalty` for each cut in
/// units of `variance`. There must be at least `kShortestSegment` values.
Segments fit_segments(const std::vector<double>& values, double penalty, double variance) {
  // A cut is chosen from many indices and a slope is not, so a slope has a lower penalty.
  constexpr double kSlopeShare = 0.6;
  const SegmentFitter fitter(values, kSlopeShare * penalty * variance);
  const Cuts cuts = find_cuts(fitter, values.size(), penalty * variance);
  Segments fit{.dof = static_cast<double>(values.size())};
  for (std::size_t i = 0; i + 1 < cuts.size(); ++i) {
    if (i > 0) fit.boundaries.push_back(bound_cut(fitter, cuts, i, variance));
    const SegmentFitter::Line line = fitter.fit(cuts[i], cuts[i + 1]);
    const double middle = SegmentFitter::middle(cuts[i], cuts[i + 1]);
    fit.dof -= line.slope == 0 ? 1 : 2;
    for (std::size_t at = cuts[i]; at < cuts[i + 1]; ++at)
      fit.levels.push_back(line.mean + line.slope * (static_cast<double>(at) - middle));
  }
  return fit;
}

/// The least relative noise, so that rounding errors are not taken for steps.
constexpr double kLeastNoise = 1e-5;
/// Outliers are clipped at this many standard deviations, for the fit and for the noise estimate.
constexpr double kClipForFit = 2.5;
constexpr double kClipForNoise = 4;

/// Transforms values so that their differences are relative. It takes logarithms if all values are
/// positive, and otherwise divides by the largest magnitude.
class RelativeScale {
 public:
  explicit RelativeScale(std::span<const double> values)
      : is_logarithmic_(std::ranges::min(values) > 0), unit_(values.front()) {
    if (is_logarithmic_) return;
    unit_ = std::max(-std::ranges::min(values), std::ranges::max(values));
    if (unit_ == 0) unit_ = 1;
  }
  double to(double value) const {
    return is_logarithmic_ ? std::log(value) - std::log(unit_) : value / unit_;
  }
  double from(double mapped) const { return (is_logarithmic_ ? std::exp(mapped) : mapped) * unit_; }

 private:
  bool is_logarithmic_;
  double unit_;
};

/// Estimates the noise from the differences between neighbouring values. Steps and outliers affect
/// few of those differences, so the largest 10% are clipped.
double robust_noise(const std::vector<double>& values) {
  constexpr double kLeftByClipping = 0.831;  // The fraction of a normal variance that remains.
  std::vector<double> squares;
  for (std::size_t i = 1; i < values.size(); ++i)
    squares.push_back((values[i] - values[i - 1]) * (values[i] - values[i - 1]) / 2);
  const auto clip = squares.begin() + (std::ssize(squares) - 1) * 9 / 10;
  std::nth_element(squares.begin(), clip, squares.end());
  std::fill(clip + 1, squares.end(), *clip);
  const double mean =
      std::reduce(squares.begin(), squares.end()) / static_cast<double>(squares.size());
  return std::max(std::sqrt(mean / kLeftByClipping), kLeastNoise);
}

/// Clips each value to within `limit` of the running median of 5 values, which follows a step but
/// not an outlier.
std::vector<double> with_outliers_clipped(const std::vector<double>& values, double limit) {
  constexpr std::ptrdiff_t kWindow = 2 * kShortestSegment - 1;
  std::vector<double> kept;
  for (std::ptrdiff_t i = 0; i < std::ssize(values); ++i) {
    const auto first = values.begin() +
                       std::clamp<std::ptrdiff_t>(i - kWindow / 2, 0, std::ssize(values) - kWindow);
    const double usual = measure::median({first, first + kWindow});
    kept.push_back(std::clamp(values[i], usual - limit, usual + limit));
  }
  return kept;
}

/// Returns by how many variances a cut must reduce the squared residuals. This is a t-test with a
/// Bonferroni correction for the number of possible indices. The clipped noise estimate has about
/// half as many degrees of freedom as there are values.
double penalty_for_cut(std::size_t count, double alpha) {
  const auto indices = static_cast<double>(count);
  const double t = t_quantile(alpha / indices / 2, (indices - 1) / 2);
  return t * t;
}

/// Returns the factor by which autocorrelated residuals raise the variance of a mean above the
/// estimate from neighbouring values. It assumes a first-order autoregression.
double autocorrelation_factor(const std::vector<double>& levels,
                              const std::vector<double>& values) {
  constexpr double kMostCorrelation = 0.7;
  double products = 0;
  double squares = kLeastNoise * kLeastNoise;
  double last = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double residual = values[i] - levels[i];
    products += residual * std::exchange(last, residual);
    squares += residual * residual;
  }
  const double correlation = std::clamp(products / squares, 0.0, kMostCorrelation);
  return (1 + correlation) / ((1 - correlation) * (1 - correlation));
}

/// False cuts hide some of the autocorrelation, so the fit is repeated until it loses no more cuts.
Segments fit_robustly(const std::vector<double>& values, double sd, double alpha) {
  const std::vector<double> clipped = with_outliers_clipped(values, kClipForFit * sd);
  const double penalty = penalty_for_cut(values.size(), alpha);
  Segments fit = fit_segments(clipped, penalty, sd * sd);
  for (std::size_t before = SIZE_MAX; !fit.boundaries.empty() && fit.boundaries.size() < before;) {
    before = fit.boundaries.size();
    fit = fit_segments(clipped, penalty, sd * sd * autocorrelation_factor(fit.levels, clipped));
  }
  return fit;
}

Segments fit_mean(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  return {.levels = std::vector(values.size(), std::reduce(values.begin(), values.end()) / count),
          .dof = count - 1};
}

struct Segmentation {
  std::vector<double> levels;  ///< The fitted value at each index.
  std::vector<Boundary> boundaries;
  std::optional<Noise> noise;  ///< The noise of one value about the fit. It needs three values.
};

/// Divides one or more finite values into segments. The probability that a steady series gets a
/// boundary is at most about `alpha`. The time is O(n log n), unless most values are steps.
Segmentation segment(std::span<const double> values, double alpha) {
  const RelativeScale scale(values);
  std::vector<double> mapped;
  for (const double value : values) mapped.push_back(scale.to(value));
  const bool can_cut = values.size() >= 2 * kShortestSegment;
  const double sd = can_cut ? robust_noise(mapped) : INFINITY;
  Segments fit = can_cut ? fit_robustly(mapped, sd, alpha) : fit_mean(mapped);

  Segmentation found{.boundaries = std::move(fit.boundaries)};
  double squares = 0;
  for (std::size_t i = 0; i < mapped.size(); ++i) {
    found.levels.push_back(scale.from(fit.levels[i]));
    squares += std::pow(std::min(std::abs(mapped[i] - fit.levels[i]), kClipForNoise * sd), 2);
  }
  if (fit.dof >= 2) found.noise = {std::sqrt(squares / fit.dof), fit.dof};
  return found;
}

void describe_fit(Trend& trend, Segmentation found, const Gate& gate) {
  constexpr double kErrorOfFit = 1e-9;
  trend.levels = std::move(found.levels);
  if (found.noise) trend.noise = found.noise->sd;

  const auto exceeds_margin = [&](double from, double to) {
    return std::abs(to - from) > (gate.margin + kErrorOfFit) * std::abs(from);
  };
  double stepped = trend.levels.front();  // The level that the change points alone would give.
  for (const auto& [at, earliest, latest] : found.boundaries) {
    const double base = trend.levels[at - 1];
    const double candidate = trend.levels[at];
    if (!exceeds_margin(base, candidate)) continue;
    const bool improves =
        !gate.two_sided && trend.better == (candidate > base ? Better::higher : Better::lower);
    trend.change_points.push_back(
        {.before = trend.entries[at - 1],
         .after = trend.entries[at],
         .from = trend.entries[earliest - 1],
         .to = trend.entries[latest],
         .base = base,
         .candidate = candidate,
         .change = base != 0 ? std::optional(candidate / base - 1) : std::nullopt,
         .verdict = improves ? Verdict::better : Verdict::worse});
    stepped *= candidate / base;
  }
  if (std::isnormal(stepped) && exceeds_margin(stepped, trend.levels.back()))
    trend.drift = trend.levels.back() / stepped - 1;
}

/// Returns the trend's logarithms by entry, or nothing if it shares no effect with other trends.
Nightly logs_of(const Trend& trend, std::size_t entries) {
  if (!is_timing(trend.metric, trend.unit) || std::ranges::min(trend.values) <= 0) return {};
  Nightly logs(entries, NAN);
  for (std::size_t i = 0; i < trend.values.size(); ++i)
    logs[trend.entries[i]] = std::log(trend.values[i]);
  return logs;
}

/// Returns the common effects without their own steps and slopes, so that those stay in the cases.
/// It is 0 where the effect is not known.
Nightly passing_part(const Nightly& effects) {
  std::vector<double> known;
  for (const double effect : effects) {
    if (!std::isnan(effect)) known.push_back(std::exp(effect));
  }
  const std::vector<double> levels = segment(known, kAlpha).levels;
  Nightly passing;
  auto level = levels.begin();
  for (const double effect : effects)
    passing.push_back(std::isnan(effect) ? 0 : effect - std::log(*level++));
  return passing;
}

}  // namespace

/// The level is only 1%, because a false cut would remove some of the noise from the estimate.
std::optional<Noise> noise_about_fit(std::span<const double> values) {
  return segment(values, 0.01).noise;
}

void find_change_points(std::span<Trend* const> trends, const Gate& gate, std::size_t shown) {
  std::size_t entries = 0;
  for (const Trend* trend : trends) entries = std::max(entries, trend->entries.back() + 1);
  std::vector<Nightly> timings;
  for (const Trend* trend : trends) {
    if (Nightly logs = logs_of(*trend, entries); !logs.empty()) timings.push_back(std::move(logs));
  }
  const Nightly effects = common_effects(timings);
  const Nightly passing = effects.empty() ? Nightly() : passing_part(effects);

  for (Trend* trend : trends) {
    std::vector<double> values = trend->values;
    double common_variance = 0;
    if (const Nightly logs = passing.empty() ? Nightly() : logs_of(*trend, entries);
        !logs.empty()) {
      const double share = sensitivity(logs, effects);
      for (std::size_t i = 0; i < values.size(); ++i)
        values[i] /= std::exp(share * passing[trend->entries[i]]);
      common_variance = std::pow(share * nightly_noise(effects).value_or(Noise()).sd, 2);
    }
    describe_fit(*trend, segment(values, kAlpha / static_cast<double>(shown)), gate);
    if (trend->noise) trend->noise = std::sqrt(*trend->noise * *trend->noise + common_variance);
  }
}

}  // namespace runbench::comparison
