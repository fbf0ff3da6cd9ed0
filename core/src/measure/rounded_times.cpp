#include "measure/rounded_times.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace runbench::measure {
namespace {

/// Consecutive records whose timestamps fit steps of one length.
struct EvenSteps {
  /// Returns false, and adds nothing, if no length fits the record too.
  bool add(double step_time, double steps_of_record, double resolution) {
    const double total = milliseconds + step_time * steps_of_record;
    const double count = steps + steps_of_record;
    const double low = std::max(shortest, (total - resolution) / count);
    const double high = std::min(longest, (total + resolution) / count);
    if (low >= high && records > 0) return false;
    *this = {records + 1, count, total, low, high};
    return true;
  }

  std::size_t records = 0;
  double steps = 0;
  double milliseconds = 0;
  double shortest = 0;
  double longest = HUGE_VAL;
};

}  // namespace

RoundingError undo_rounding(Series& step_times, double resolution, bool records_are_steps) {
  if (resolution == 0 || step_times.size() < 2) return {};
  Series result;
  auto unwritten = step_times.begin();
  EvenSteps even;
  double groups = 0;
  double steps = 0;
  const auto write_group = [&] {
    for (std::size_t i = 0; i < even.records; ++i, ++unwritten) {
      Sample sample = *unwritten;
      sample.value = even.milliseconds / even.steps;
      result.push_back(sample);
    }
    ++groups;
    steps += std::exchange(even, {}).steps;
  };

  // The first record is taken to cover as many steps as the second.
  std::int64_t previous = 2 * (*step_times.begin()).step - (*++step_times.begin()).step;
  for (const Sample& sample : step_times) {
    const std::int64_t gap = sample.step - std::exchange(previous, sample.step);
    const double covered = records_are_steps ? 1 : std::max(1.0, static_cast<double>(gap));
    while (!even.add(sample.value, covered, resolution)) write_group();
  }
  write_group();
  step_times = std::move(result);
  return {resolution * groups / steps, resolution / steps};
}

}  // namespace runbench::measure
