#include "compare/trends/change_points.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>

#include "compare/statistics/distributions.hpp"
#include "compare/statistics/inference.hpp"
#include "measure/robust.hpp"

namespace runbench::comparison {
namespace {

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

}  // namespace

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

void find_change_points(Trend& trend, const Gate& gate, std::size_t trends) {
  constexpr double kRounding = 1e-9;
  Segmentation found = segment(trend.values, kAlpha / static_cast<double>(trends));
  trend.levels = std::move(found.levels);
  if (found.noise) trend.noise = found.noise->sd;

  const auto exceeds_margin = [&](double from, double to) {
    return std::abs(to - from) > (gate.margin + kRounding) * std::abs(from);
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

}  // namespace runbench::comparison
