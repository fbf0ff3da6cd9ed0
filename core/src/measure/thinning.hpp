#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace runbench::measure {

/// The ascending indices of the values worth drawing: both ends, and of each of `buckets` equal
/// stretches the lowest, the highest and the first that is not finite. So no spike is lost.
std::vector<std::size_t> thinned(std::span<const double> values, std::size_t buckets);

}  // namespace runbench::measure
