#include "compare/trends/segments.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace runbench::comparison {
namespace {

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

}  // namespace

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

}  // namespace runbench::comparison
