#include "steps.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

namespace runbench::trackers {
namespace {

/// A place where a tag's count of steps begins again within one launch.
struct Reset {
  std::size_t previous = 0;  ///< The index at which the count that ends here began.
  std::size_t index = 0;     ///< The index at which the new count begins.
  std::int64_t drop = 0;     ///< How far the step goes back.
  std::int64_t stride = 0;   ///< The distance between the first two steps of the earlier count.
};

/// Returns the index of the next point that has another step, or the number of points.
std::size_t next_step(const Points& points, std::size_t i) {
  const std::int64_t step = points[i].step;
  while (i < points.size() && points[i].step == step) ++i;
  return i;
}

/// A count begins again if it goes back to before its second step, and continues from there. A job
/// that returns to a checkpoint goes back less far, and a corrected value is not continued.
std::vector<Reset> resets_in(const Points& points) {
  std::vector<Reset> resets;
  std::size_t begin = 0;
  std::int64_t stride = 0;
  for (std::size_t i = 1; i < points.size(); ++i) {
    if (points[i].launch != points[i - 1].launch) begin = i;
    if (begin + 1 >= i || stride <= 0) stride = points[i].step - points[begin].step;
    if (stride <= 0 || points[i].step >= points[i - 1].step) continue;
    const std::size_t next = next_step(points, i);
    const bool is_continued = next == points.size() ? !resets.empty()
                                                    : points[next].step > points[i].step &&
                                                          points[next].step <= points[i - 1].step;
    if (points[i].step >= points[begin].step + stride || !is_continued) continue;
    resets.push_back({begin, i, points[i - 1].step - points[i].step, stride});
    begin = i;
  }
  return resets;
}

/// A new process needs time to start, whereas the next epoch may follow at once.
bool follows_a_break(const Reset& reset, const Points& points) {
  constexpr double kShortestStart = 1;
  const double end = points[reset.index - 1].time;
  const auto intervals = static_cast<double>(reset.index - 1 - reset.previous);
  return points[reset.index].time - end >
         (end - points[reset.previous].time) / intervals + kShortestStart;
}

/// Returns whether the loss is back near its first value, from which it had clearly fallen.
bool loses_its_progress(const Reset& reset, const Points& losses) {
  double reached = -std::numeric_limits<double>::infinity();
  for (std::size_t i = (reset.previous + reset.index) / 2; i < reset.index; ++i)
    reached = std::fmax(reached, losses[i].value);
  const double first = losses.front().value;
  return first > reached && losses[reset.index].value > (first + reached) / 2;
}

/// An epoch ends at most one stride after its last point. The tag that is logged most often shows
/// that end best, so its `finest` resets are used where they fit. The tags then stay aligned.
void join_epochs(const std::vector<Reset>& finest, Points& points) {
  const std::vector<Reset> resets = resets_in(points);
  std::int64_t offset = 0;
  for (std::size_t i = 1, epoch = 0; i < points.size(); ++i) {
    if (points[i].launch != points[i - 1].launch) offset = 0;
    if (epoch < resets.size() && resets[epoch].index == i) {
      const Reset& own = resets[epoch];
      const Reset& best = finest[std::min(epoch++, finest.size() - 1)];
      const std::int64_t gap = best.drop + best.stride - own.drop;
      const bool fits = gap > 0 && gap < 2 * own.stride;
      offset = std::min(offset + own.drop + (fits ? gap : own.stride), kLargestStep);
    }
    points[i].step += offset;
  }
}

/// A script that gives the tracker no step logs every point at step 0.
void number_stepless_points(Points& points) {
  if (std::ranges::any_of(points, [](const Point& point) { return point.step != 0; })) return;
  while (points.front().launch != points.back().launch) points.pop_front();
  std::int64_t step = 0;
  for (Point& point : points) point.step = step++;
}

/// Replaces the values of those steps, but keeps the times at which the steps were reached.
void apply_corrections(const std::map<std::int64_t, Point>& corrections, Points& points) {
  const std::ptrdiff_t sorted = std::ssize(points);
  for (const auto& [step, correction] : corrections) {
    const auto place =
        std::ranges::lower_bound(points.begin(), points.begin() + sorted, step, {}, &Point::step);
    if (place->step == step) {
      place->value = correction.value;
    } else {
      points.push_back({step, correction.value, NAN, place->launch});
    }
  }
  std::ranges::inplace_merge(points, points.begin() + sorted, {}, &Point::step);
}

/// A step that is not beyond the earlier ones is either a restart or the correction of one value.
/// It is a restart if it comes from another launch, or if the next point continues from it.
void keep_last_written(Points& points) {
  std::map<std::int64_t, Point> corrections;
  std::size_t kept = 0;
  int unmarked_restarts = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    Point point = points[i];
    point.launch += unmarked_restarts;
    if (kept > 0 && point.step <= points[kept - 1].step) {
      const Point highest = points[kept - 1];
      const bool is_continued = i + 1 < points.size() && points[i + 1].step > point.step &&
                                points[i + 1].step <= highest.step;
      if (point.launch == highest.launch && !is_continued) {
        corrections[point.step] = point;
        continue;
      }
      ++unmarked_restarts;
      ++point.launch;
      while (kept > 0 && points[kept - 1].step >= point.step) --kept;
      corrections.erase(corrections.lower_bound(point.step), corrections.end());
    }
    points[kept++] = point;
  }
  points.resize(kept);
  if (!corrections.empty()) apply_corrections(corrections, points);
}

}  // namespace

/// The job was restarted if, after a break, it learns from the beginning again, or if its second
/// count goes well beyond the step at which the first one ended.
std::vector<double> restart_times(const Points& losses) {
  const std::vector<Reset> resets = resets_in(losses);
  std::vector<double> times;
  for (const Reset& reset : resets) {
    const Point& end = losses[reset.index - 1];
    const bool gets_further =
        resets.size() == 1 && losses.back().step > end.step + reset.stride + end.step / 10;
    if (follows_a_break(reset, losses) && (gets_further || loses_its_progress(reset, losses)))
      times.push_back((end.time + losses[reset.index].time) / 2);
  }
  return times;
}

void make_steps_rise(Scalars& scalars) {
  std::vector<Reset> finest;
  for (auto& [tag, points] : scalars) {
    number_stepless_points(points);
    std::vector<Reset> resets = resets_in(points);
    if (!resets.empty() && (finest.empty() || resets.front().stride < finest.front().stride))
      finest = std::move(resets);
  }
  for (auto& [tag, points] : scalars) {
    if (!finest.empty()) join_epochs(finest, points);
    keep_last_written(points);
  }
}

}  // namespace runbench::trackers
