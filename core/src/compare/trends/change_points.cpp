#include "compare/trends/change_points.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>

#include "compare/statistics/distributions.hpp"
#include "measure/robust.hpp"

namespace runbench::comparison {
namespace {

/// Relative. It keeps rounding errors from counting in a series with no noise.
constexpr double kLeastScatter = 1e-5;
/// In standard deviations: how far an outlier may pull the line, and how far the noise.
constexpr double kPullOnLine = 2.5;
constexpr double kPullOnNoise = 4;

/// Maps values so that differences are relative: by logarithms, unless one is not positive.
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

/// The noise, from the differences of neighbours. Steps and outliers touch few of those, so the
/// largest tenth are clipped.
double scatter_of(const std::vector<double>& values) {
  constexpr double kLeftByClipping = 0.831;  // Of a normal variance.
  std::vector<double> squares;
  for (std::size_t i = 1; i < values.size(); ++i)
    squares.push_back((values[i] - values[i - 1]) * (values[i] - values[i - 1]) / 2);
  const auto clip = squares.begin() + (std::ssize(squares) - 1) * 9 / 10;
  std::nth_element(squares.begin(), clip, squares.end());
  std::fill(clip + 1, squares.end(), *clip);
  const double mean =
      std::reduce(squares.begin(), squares.end()) / static_cast<double>(squares.size());
  return std::max(std::sqrt(mean / kLeftByClipping), kLeastScatter);
}

/// Each value, kept within `reach` of a running median, which follows a step but not an outlier.
std::vector<double> without_spikes(const std::vector<double>& values, double reach) {
  constexpr std::ptrdiff_t kWindow = 2 * kShortestSegment - 1;
  std::vector<double> kept;
  for (std::ptrdiff_t i = 0; i < std::ssize(values); ++i) {
    const auto first = values.begin() +
                       std::clamp<std::ptrdiff_t>(i - kWindow / 2, 0, std::ssize(values) - kWindow);
    const double usual = measure::median({first, first + kWindow});
    kept.push_back(std::clamp(values[i], usual - reach, usual + reach));
  }
  return kept;
}

/// What a cut must save, in variances: a t-test, corrected for the places that it could have.
/// A scatter from clipped differences is worth about half as many degrees of freedom as values.
double price_of_cut(std::size_t count, double false_alarms) {
  const auto places = static_cast<double>(count);
  const double t = t_quantile(false_alarms / places / 2, (places - 1) / 2);
  return t * t;
}

/// Where each residual resembles the last, a mean varies more than neighbours' differences suggest.
/// This is the factor for a first-order autoregression.
double wander_about(const std::vector<double>& levels, const std::vector<double>& values) {
  constexpr double kMostCorrelation = 0.7;
  double products = 0;
  double squares = kLeastScatter * kLeastScatter;
  double last = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double residual = values[i] - levels[i];
    products += residual * std::exchange(last, residual);
    squares += residual * residual;
  }
  const double correlation = std::clamp(products / squares, 0.0, kMostCorrelation);
  return (1 + correlation) / ((1 - correlation) * (1 - correlation));
}

/// Cuts that chance made hide some of the wander, so each fit that loses one is checked again.
Segments fit_robustly(const std::vector<double>& values, double scatter, double false_alarms) {
  const std::vector<double> tamed = without_spikes(values, kPullOnLine * scatter);
  const double price = price_of_cut(values.size(), false_alarms);
  Segments fit = fit_segments(tamed, price, scatter * scatter);
  for (std::size_t before = SIZE_MAX; !fit.boundaries.empty() && fit.boundaries.size() < before;) {
    before = fit.boundaries.size();
    fit = fit_segments(tamed, price, scatter * scatter * wander_about(fit.levels, tamed));
  }
  return fit;
}

Segments fit_mean(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  return {.levels = std::vector(values.size(), std::reduce(values.begin(), values.end()) / count),
          .dof = count - 1};
}

}  // namespace

Segmentation segment(std::span<const double> values, double false_alarms) {
  const RelativeScale scale(values);
  std::vector<double> mapped;
  for (const double value : values) mapped.push_back(scale.to(value));
  const bool can_cut = values.size() >= 2 * kShortestSegment;
  const double scatter = can_cut ? scatter_of(mapped) : INFINITY;
  Segments fit = can_cut ? fit_robustly(mapped, scatter, false_alarms) : fit_mean(mapped);

  Segmentation found{.boundaries = std::move(fit.boundaries)};
  double squares = 0;
  for (std::size_t i = 0; i < mapped.size(); ++i) {
    found.levels.push_back(scale.from(fit.levels[i]));
    squares += std::pow(std::min(std::abs(mapped[i] - fit.levels[i]), kPullOnNoise * scatter), 2);
  }
  if (fit.dof >= 2) found.noise = {std::sqrt(squares / fit.dof), fit.dof};
  return found;
}

void analyse(Trend& trend, const Gate& gate, std::size_t trends) {
  constexpr double kChanceOfFalseChange = 0.05;
  constexpr double kRounding = 1e-9;
  Segmentation found = segment(trend.values, kChanceOfFalseChange / static_cast<double>(trends));
  trend.levels = std::move(found.levels);
  if (found.noise) trend.noise = found.noise->sd;

  const auto exceeds_margin = [&](double from, double to) {
    return std::abs(to - from) > (gate.margin + kRounding) * std::abs(from);
  };
  double stepped = trend.levels.front();  // Where the change points alone would lead.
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
