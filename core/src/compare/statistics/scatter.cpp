#include "compare/statistics/scatter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace runbench::comparison {

TrimmedMean trimmed_mean(std::span<const double> values, double share) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  const auto cut = static_cast<std::size_t>(share * static_cast<double>(sorted.size()));
  const std::span<const double> kept = std::span(sorted).subspan(cut, sorted.size() - 2 * cut);
  for (double& value : sorted) value = std::clamp(value, kept.front(), kept.back());
  const double centre = mean_of(sorted);
  double squares = 0;
  for (const double value : sorted) squares += (value - centre) * (value - centre);
  const auto count = static_cast<double>(kept.size());
  return {mean_of(kept), squares / std::max(count - 1, 1.0), count};
}

double mean_of(std::span<const double> values) {
  if (values.empty()) return 0;
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

bool differs_beyond_scatter(std::span<const double> base, std::span<const double> candidate) {
  constexpr double kErrors = 3;
  if (base.empty() || candidate.empty()) return false;
  const double direction = mean_of(candidate) >= mean_of(base) ? 1 : -1;
  const auto differs = [&](const TrimmedMean& a, const TrimmedMean& b) {
    const double error = std::sqrt((a.count > 1 ? a : b).variance / a.count +
                                   (b.count > 1 ? b : a).variance / b.count);
    return direction * (b.mean - a.mean) > kErrors * error;
  };
  return differs(trimmed_mean(base, 0), trimmed_mean(candidate, 0)) ||
         differs(trimmed_mean(base), trimmed_mean(candidate));
}

}  // namespace runbench::comparison
