#include "compare/trends/segments.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace runbench::comparison {
namespace {

/// Fits any stretch by least squares, in constant time.
class SegmentFitter {
 public:
  struct Line {
    double mean = 0;
    double slope = 0;
    double cost = 0;  ///< The squared residuals, and the price of the slope if it has one.
  };

  SegmentFitter(const std::vector<double>& values, double slope_price) : slope_price_(slope_price) {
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
    const double saving = slope * moment - slope_price_;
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
  double slope_price_;
  std::vector<Sums> sums_{Sums()};
};

using Cuts = std::vector<std::size_t>;  ///< From 0 to the number of values.

/// The place from `begin` to before `end` with the highest score.
std::size_t best_place(std::size_t begin, std::size_t end, const auto& score) {
  std::pair best{score(begin), begin};
  for (std::size_t at = begin + 1; at < end; ++at) best = std::max(best, {score(at), at});
  return best.second;
}

/// Places that may deserve a cut. At each of several doubling widths, and in each block of that
/// width, it is where the means on either side differ the most, if that would save `least`.
Cuts likely_cuts(const SegmentFitter& fitter, std::size_t count, double least) {
  std::set<std::size_t> likely{0, count};
  for (std::size_t width = kShortestSegment; width < count; width *= 2) {
    const auto saving = [&](std::size_t at) {
      const std::size_t left = std::min(width, at);
      const std::size_t right = std::min(width, count - at);
      const double gap = fitter.mean(at, at + right) - fitter.mean(at - left, at);
      return gap * gap * static_cast<double>(left * right) / static_cast<double>(left + right);
    };
    const std::size_t end = count - kShortestSegment + 1;
    for (std::size_t block = kShortestSegment; block < end; block += width) {
      const std::size_t best = best_place(block, std::min(block + width, end), saving);
      if (saving(best) > least) likely.insert(best);
    }
  }
  return {likely.begin(), likely.end()};
}

/// The choice among those places with the least cost, where each cut adds `price`.
Cuts cheapest_cuts(const SegmentFitter& fitter, const Cuts& places, double price) {
  std::vector<double> costs(places.size(), INFINITY);  // Of all before each place.
  std::vector<std::size_t> previous(places.size());
  costs.front() = 0;
  for (std::size_t end = 1; end < places.size(); ++end) {
    for (std::size_t begin = 0; places[begin] + kShortestSegment <= places[end]; ++begin) {
      const double cost = costs[begin] + fitter.fit(places[begin], places[end]).cost + price;
      if (cost >= costs[end]) continue;
      costs[end] = cost;
      previous[end] = begin;
    }
  }
  Cuts cuts;
  for (std::size_t i = places.size() - 1; i > 0; i = previous[i]) cuts.push_back(places[i]);
  cuts.push_back(0);
  return {cuts.rbegin(), cuts.rend()};
}

/// A steady series has few likely places, so the search among them is short.
Cuts find_cuts(const SegmentFitter& fitter, std::size_t count, double price) {
  Cuts cuts = cheapest_cuts(fitter, likely_cuts(fitter, count, price / 4), price);
  for (std::size_t i = 1; i + 1 < cuts.size(); ++i) {
    const std::size_t begin = cuts[i - 1];
    const std::size_t end = cuts[i + 1];
    cuts[i] = best_place(begin + kShortestSegment, end - kShortestSegment + 1,
                         [&](std::size_t at) { return -fitter.cost_of_split(begin, at, end); });
  }
  return cuts;
}

/// The places that fit nearly as well. The likelihood ratio of the true one is below x with a
/// chance that tends to (1 - exp(-x/2))^2, which is 95% at 7.35.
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

Segments fit_segments(const std::vector<double>& values, double price, double variance) {
  // A cut can choose its place and a slope cannot, so a slope comes cheaper.
  constexpr double kSlopeShare = 0.6;
  const SegmentFitter fitter(values, kSlopeShare * price * variance);
  const Cuts cuts = find_cuts(fitter, values.size(), price * variance);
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
