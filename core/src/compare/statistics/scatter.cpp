#include "compare/statistics/scatter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace runbench::comparison {
namespace {

struct TrimmedMean {
  double mean = 0;
  double variance = 0;  ///< Of one value.
  double count = 0;     ///< The values that were kept.
};

TrimmedMean trimmed_mean(std::span<const double> values, bool trims) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  const std::size_t cut = trims ? sorted.size() / 5 : 0;
  const std::span<const double> kept = std::span(sorted).subspan(cut, sorted.size() - 2 * cut);
  for (double& value : sorted) value = std::clamp(value, kept.front(), kept.back());
  const double centre = mean_of(sorted);
  double squares = 0;
  for (const double value : sorted) squares += (value - centre) * (value - centre);
  const auto count = static_cast<double>(kept.size());
  return {mean_of(kept), squares / std::max(count - 1, 1.0), count};
}

}  // namespace

double mean_of(std::span<const double> values) {
  if (values.empty()) return 0;
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

bool differs_beyond_scatter(std::span<const double> base, std::span<const double> candidate) {
  constexpr double kErrors = 3;
  if (base.empty() || candidate.empty()) return false;
  const double direction = mean_of(candidate) >= mean_of(base) ? 1 : -1;
  const auto differs = [&](bool trims) {
    const TrimmedMean a = trimmed_mean(base, trims);
    const TrimmedMean b = trimmed_mean(candidate, trims);
    const double error = std::sqrt((a.count > 1 ? a : b).variance / a.count +
                                   (b.count > 1 ? b : a).variance / b.count);
    return direction * (b.mean - a.mean) > kErrors * error;
  };
  return differs(false) || differs(true);
}

}  // namespace runbench::comparison
