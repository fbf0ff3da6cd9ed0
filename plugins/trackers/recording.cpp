#include "recording.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

namespace runbench::trackers {
namespace {

constexpr std::size_t kMostPoints = 50'000'000;
constexpr std::size_t kMostTags = 100'000;
constexpr std::size_t kMostSettings = 2'000;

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

void remove_from(std::int64_t step, Points& points) {
  while (!points.empty() && points.back().step >= step) points.pop_back();
}

/// Numbers and short words, such as `adamw`, are enough to say how two runs differ. Keys and tokens
/// are longer, and paths and addresses have other characters.
bool is_safe_to_share(const std::string& name, const Value& value) {
  static const RE2 plain_name(R"([A-Za-z][\w ./-]{0,99})");
  static const RE2 short_word(R"([\w.+-]{1,19})");
  static const RE2 private_name(
      "(?i)key|token|secret|pass|pw|auth|cred|cookie|session|user|owner|entity|login|account|mail|"
      "host|node|addr|server|url|uri|dir|path|file|folder|home");
  if (!value.is_scalar() || !RE2::FullMatch(name, plain_name)) return false;
  return value.is_boolean() || value.is_number() ||
         (RE2::FullMatch(value.text(), short_word) && !RE2::PartialMatch(name, private_name));
}

}  // namespace

void Recording::add(std::string_view tag, std::int64_t step, double value, double time) {
  if (step < 0 || tag.empty()) return;  // Some scripts log an evaluation before training at -1.
  auto found = scalars.find(tag);
  if (found == scalars.end()) found = scalars.emplace(tag, Points()).first;
  if (++size_ > kMostPoints || scalars.size() > kMostTags)
    throw Error(fmt::format("the run has more than {} points or {} tags", kMostPoints, kMostTags));
  found->second.push_back({step, value, time, launch_});
}

void Recording::purge_from(std::int64_t step) {
  for (auto& [tag, points] : scalars) remove_from(step, points);
  begin_launch();
}

void Recording::resolve_repeated_steps() {
  std::erase_if(scalars, [](const auto& scalar) { return scalar.second.empty(); });
  for (auto& [tag, points] : scalars) {
    number_stepless_points(points);
    keep_last_written(points);
  }
}

void Recording::remove_abandoned_points(const Point& restart) {
  for (auto& [tag, points] : scalars) {
    if (points.back().time < restart.time && points.back().launch != restart.launch)
      remove_from(restart.step, points);
  }
  std::erase_if(scalars, [](const auto& scalar) { return scalar.second.empty(); });
}

void Recording::set(const std::string& name, const Value& value) {
  if (value.is_map()) {
    for (const auto& [key, member] : value.map()) set(fmt::format("{}.{}", name, key), member);
  } else if (settings.map().size() < kMostSettings && is_safe_to_share(name, value)) {
    settings.set(name, value);
  }
}

void Recording::set_text(const std::string& name, const std::string& text) {
  const std::optional<double> number = Value(text).if_number();
  constexpr double kLargestExact = 0x1p53;
  set(name, number && std::abs(*number) < kLargestExact ? Value(*number) : Value(text));
}

}  // namespace runbench::trackers
