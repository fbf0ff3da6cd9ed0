#include "recording.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "fields.hpp"
#include "steps.hpp"

namespace runbench::trackers {
namespace {

/// Each takes 32 bytes here, and about 10 in the core.
constexpr std::size_t kMostPoints = 10'000'000;
constexpr std::size_t kMostTags = 100'000;
constexpr std::size_t kMostSettings = 2'000;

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
  // Some scripts log an evaluation before training at -1.
  if (step < 0 || tag.empty() || dropped_tags.contains(tag)) return;
  auto found = scalars.find(tag);
  if (found == scalars.end()) found = scalars.emplace(tag, Points()).first;
  found->second.push_back({std::min(step, kLargestStep), value, time, launch_});
  if (++size_ > kMostPoints && dropped_tags.empty()) drop_minor_tags();
  if (size_ > kMostPoints || scalars.size() > kMostTags)
    throw Error(fmt::format("the run has more than {} points or {} tags", kMostPoints, kMostTags));
}

/// Most points of a large run are details, such as the statistics of each layer.
void Recording::drop_minor_tags() {
  for (const auto& [tag, points] : scalars) {
    const Role role = meaning_of_tag(tag, *this).role;
    if (points.size() < 2 || std::ranges::count(kSharedMetrics, role, &SharedMetric::role) > 0)
      continue;
    dropped_tags.insert(tag);
    size_ -= points.size();
  }
  for (const std::string& tag : dropped_tags) scalars.erase(tag);
}

void Recording::infer_launches() {
  const std::vector<Field> losses = best_fields(kSharedMetrics.front(), *this);
  if (losses.empty()) return;
  const std::vector<double> restarts = restart_times(scalars.at(losses.front().tag));
  for (auto& [tag, points] : scalars) {
    for (Point& point : points)
      point.launch =
          static_cast<int>(std::ranges::lower_bound(restarts, point.time) - restarts.begin());
  }
}

void Recording::purge_from(std::int64_t step) {
  for (auto& [tag, points] : scalars) remove_from(step, points);
  begin_launch();
}

void Recording::resolve_repeated_steps() {
  std::erase_if(scalars, [](const auto& scalar) { return scalar.second.empty(); });
  make_steps_rise(scalars);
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
