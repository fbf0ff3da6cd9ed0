#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace runbench::measure {

/// Returns the ascending indices of the values to draw: both ends and, in each of `buckets` equal
/// ranges, the lowest value, the highest and the first that is not finite. So every spike is drawn.
std::vector<std::size_t> thinned(std::span<const double> values, std::size_t buckets);

}  // namespace runbench::measure
