#include "compare/statistics/common_effect.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "measure/robust.hpp"
#include "measure/speed.hpp"

namespace runbench::comparison {
namespace {

constexpr std::size_t kNightsOfNoise = 60;

/// Returns the differences between neighbouring values, for the newest values only.
std::vector<double> recent_moves(std::span<const double> nights) {
  std::vector<double> moves;
  double later = NAN;
  for (auto night = nights.rbegin(); night != nights.rend() && moves.size() + 1 < kNightsOfNoise;
       ++night) {
    if (std::isnan(*night)) continue;
    if (!std::isnan(later)) moves.push_back(later - *night);
    later = *night;
  }
  return moves;
}

/// Returns three standard deviations of the moves, as their lower median size implies them.
double largest_usual_move(std::vector<double> moves) {
  constexpr double kMedianSizeOfNormal = 0.6745;
  const auto middle = moves.begin() + (std::ssize(moves) - 1) / 2;
  std::ranges::nth_element(moves, middle, {}, [](double move) { return std::abs(move); });
  return 3 * std::abs(*middle) / kMedianSizeOfNormal;
}

/// Returns the median over the cases of each repeat's ratio to its case's mean. The result is empty
/// if there are too few cases, or if the repeats have no more in common than chance explains.
std::vector<double> repeat_factors(const std::vector<Pair>& pairs, const CaseResult* Pair::*side,
                                   const std::string& metric) {
  std::vector<std::vector<double>> ratios;
  for (const Pair& pair : pairs) {
    if (!pair.has_both_sides()) continue;
    const CaseResult& result = *(pair.*side);
    const Figure figure = result.metrics.contains(metric) ? result.metrics.at(metric) : Figure();
    const std::vector<double> values = run_values(result, metric);
    if (values.size() != result.runs.size() || !(figure.value > 0) ||
        !is_timing(metric, figure.unit))
      continue;
    ratios.resize(std::max(ratios.size(), values.size()));
    for (std::size_t i = 0; i < values.size(); ++i)
      ratios[i].push_back(values[i] / figure.value.value_or(1));
  }
  std::vector<double> factors;
  bool is_evident = false;
  for (const std::vector<double>& repeat : ratios) {
    if (repeat.size() < kFewestForCommonEffect) return {};
    const auto [centre, scale] = measure::spread_of(repeat);
    is_evident |= std::abs(centre - 1) > 4 * scale / std::sqrt(repeat.size());
    factors.push_back(centre);
  }
  return is_evident ? factors : std::vector<double>();
}

std::vector<double> divided(std::vector<double> values, const std::vector<double>& factors) {
  if (values.size() == factors.size())
    std::ranges::transform(values, factors, values.begin(), std::divides());
  return values;
}

}  // namespace

std::optional<Noise> SweepNoise::noise_of(const Pair& pair, const std::string& metric) {
  const std::vector<double> base = run_values(*pair.base, metric);
  const std::vector<double> candidate = run_values(*pair.candidate, metric);
  const std::optional<Noise> noise = unpaired_noise(base, candidate);
  if (!noise || noise->sd == 0) return noise;
  if (!factors_.contains(metric)) {
    factors_[metric] = {repeat_factors(*pairs_, &Pair::base, metric),
                        repeat_factors(*pairs_, &Pair::candidate, metric)};
  }
  const auto& [before, after] = factors_.at(metric);
  return unpaired_noise(divided(base, before), divided(candidate, after));
}

bool is_timing(const std::string& metric, const std::string& unit) {
  const std::string name = measure::sustained_source(metric).value_or(metric);
  return measure::is_rate(name, unit) || measure::is_duration({.name = name, .unit = unit});
}

Nightly common_effects(std::span<const Nightly> logs) {
  constexpr std::size_t kRecentNights = 7;
  if (logs.size() < kFewestForCommonEffect) return {};
  Nightly effects;
  std::vector<std::vector<double>> recent(logs.size());  // These are without the common effect.
  double effect = 0;
  for (std::size_t night = 0; night < logs.front().size(); ++night) {
    std::vector<double> distances;
    std::size_t present = 0;
    for (std::size_t i = 0; i < logs.size(); ++i) {
      if (std::isnan(logs[i][night])) continue;
      ++present;
      if (!recent[i].empty()) distances.push_back(logs[i][night] - measure::median(recent[i]));
    }
    const bool is_known = distances.size() >= kFewestForCommonEffect;
    if (is_known) effect = measure::median(distances);
    effects.push_back(is_known || (night == 0 && present >= kFewestForCommonEffect) ? effect : NAN);
    for (std::size_t i = 0; i < logs.size(); ++i) {
      if (std::isnan(logs[i][night])) continue;
      if (recent[i].size() == kRecentNights) recent[i].erase(recent[i].begin());
      recent[i].push_back(logs[i][night] - effect);
    }
  }
  return std::ranges::all_of(effects, [](double one) { return std::isnan(one); }) ? Nightly()
                                                                                  : effects;
}

/// This regresses the case's moves on those of the common effect, with a normal prior around 1.
double sensitivity(const Nightly& logs, const Nightly& effects) {
  constexpr double kPriorDeviation = 0.3;
  Nightly own;
  Nightly common;
  for (std::size_t night = 0; night + 1 < logs.size(); ++night) {
    if (std::isnan(logs[night] - effects[night])) continue;
    own.push_back(logs[night] - effects[night]);
    common.push_back(effects[night]);
  }
  if (own.size() < 2) return 1;
  const std::vector<double> own_moves = recent_moves(own);
  const std::vector<double> common_moves = recent_moves(common);
  const double own_limit = largest_usual_move(own_moves);
  const double common_limit = largest_usual_move(common_moves);
  double products = 0;
  double squares = std::pow(own_limit / 3 / kPriorDeviation, 2);
  for (std::size_t i = 0; i < own_moves.size(); ++i) {
    const double move = std::clamp(common_moves[i], -common_limit, common_limit);
    products += move * std::clamp(own_moves[i], -own_limit, own_limit);
    squares += move * move;
  }
  return squares > 0 ? std::max(0.0, 1 + products / squares) : 1;
}

/// Neighbouring differences share a value, so each is worth two thirds of a degree of freedom.
std::optional<Noise> nightly_noise(std::span<const double> nights) {
  const std::vector<double> moves = recent_moves(nights);
  if (moves.empty()) return std::nullopt;
  const double limit = largest_usual_move(moves);
  double squares = 0;
  for (const double move : moves) squares += std::min(move * move, limit * limit);
  const auto count = static_cast<double>(moves.size());
  return Noise{std::sqrt(squares / count) / std::numbers::sqrt2, (2 * count + 1) / 3};
}

}  // namespace runbench::comparison
