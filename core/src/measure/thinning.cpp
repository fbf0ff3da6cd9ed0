#include "measure/thinning.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

namespace runbench::measure {
namespace {

void keep_extremes(std::span<const double> values, std::size_t begin, std::size_t end,
                   std::set<std::size_t>& kept) {
  std::optional<std::size_t> lowest;
  std::optional<std::size_t> highest;
  std::optional<std::size_t> gap;
  for (std::size_t i = begin; i < end; ++i) {
    if (!std::isfinite(values[i])) {
      gap = gap.value_or(i);
      continue;
    }
    if (!lowest || values[i] < values[*lowest]) lowest = i;
    if (!highest || values[i] > values[*highest]) highest = i;
  }
  for (const std::optional<std::size_t>& index : {lowest, highest, gap}) {
    if (index) kept.insert(*index);
  }
}

}  // namespace

std::vector<std::size_t> thinned(std::span<const double> values, std::size_t buckets) {
  if (values.empty()) return {};
  const std::size_t size = values.size();
  const std::size_t count = std::min(buckets, size);
  std::set<std::size_t> kept{0, size - 1};
  for (std::size_t i = 0; i < count; ++i)
    keep_extremes(values, i * size / count, (i + 1) * size / count, kept);
  return {kept.begin(), kept.end()};
}

}  // namespace runbench::measure
