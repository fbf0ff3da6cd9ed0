#include "compare/trend.hpp"

#include <cmath>

#include "compare/segmentation.hpp"

namespace runbench::comparison {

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
