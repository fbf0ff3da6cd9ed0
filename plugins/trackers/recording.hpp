#pragma once

#include <cmath>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "runbench/plugin/value.hpp"

namespace runbench::trackers {

/// A double holds every step up to this one exactly.
constexpr std::int64_t kLargestStep = std::int64_t{1} << 53U;

struct Point {
  std::int64_t step = 0;
  double value = 0;
  double time = NAN;  ///< In seconds. It is NaN if the format records no time.
  int launch = 0;     ///< Two points have the same number if the job ran on between them.
};

/// A deque never holds its items twice while it grows.
using Points = std::deque<Point>;
/// The points of each tag.
using Scalars = std::map<std::string, Points, std::less<>>;

/// What a tracker recorded of one run, whatever the format of its files.
class Recording {
 public:
  /// Takes the points in the order in which they were written. Throws `Error` at the size limits.
  void add(std::string_view tag, std::int64_t step, double value, double time = NAN);

  /// Notes that the job was started again, so that the next points replace those of their steps.
  void begin_launch() { ++launch_; }
  /// Infers the launches from the loss, for a format that records none. Call it after the last
  /// `add`.
  void infer_launches();
  /// Removes the points from that step on, which a restarted job has declared void.
  void purge_from(std::int64_t step);
  /// Leaves each tag with rising steps and one point for each step. Call it after the last `add`.
  void resolve_repeated_steps();
  /// Removes what was logged beyond the point at which the job restarted, and never logged again.
  void remove_abandoned_points(const Point& restart);

  /// Stores one of the trainer's arguments, unless it could be a credential, a path or a user's
  /// name. The members of a map are stored as `name.member`.
  void set(const std::string& name, const Value& value);
  /// Like `set`, for a format that has numbers as text.
  void set_text(const std::string& name, const std::string& text);

  Scalars scalars;
  /// The tags whose points were not kept, because the run has too many.
  std::set<std::string, std::less<>> dropped_tags;
  Value settings;

  // If none of the next four is set, the files do not say whether the job reached its end.
  bool is_finished = false;
  std::optional<std::string> failure;  ///< How the tracker says that the job failed.
  std::optional<std::string> damage;   ///< Why some of what the job logged cannot be read.
  /// How the files show that the job did not reach its end. It counts only without `is_finished`.
  std::optional<std::string> missing_end;

  bool is_from_transformers = false;

 private:
  void drop_minor_tags();

  int launch_ = 0;
  std::size_t size_ = 0;
};

}  // namespace runbench::trackers
