// Finds the time that a trainer's own speed leaves out, from the timestamps of its records.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "measure/steps.hpp"

namespace runbench::measure {

/// Pauses that add up to fewer seconds than this are not told from the error of timestamps.
constexpr double kLeastPause = 1;

/// The part of a run's elapsed time that was spent outside the trainer's timer.
struct Paused {
  double share = 0;
  double error = 0;      ///< How far inexact timestamps may move the share between two runs.
  double step_rate = 0;  ///< The counted steps over the whole elapsed time.
  double error_of_step_rate = 0;  ///< It is relative.
};

/// Many trainers stop their timer for an evaluation or a checkpoint. Their speed then shows how
/// long the steps between two records took, and the rest of the time between the timestamps was a
/// pause.
class PauseFinder {
 public:
  /// A rate gives the time of a step only up to a factor, which is estimated from the timestamps.
  enum class Speed : std::uint8_t { milliseconds, rate };

  explicit PauseFinder(Speed speed) : speed_(speed) {}

  /// Takes a record's speed and its timestamp in seconds. If that is NaN, the time before and after
  /// the record is left out. So is the time until the end of the first `warmup` records.
  void add_record(std::int64_t step, double speed, double timestamp, int warmup);
  /// Takes the end of an evaluation, which shows that a pause is real, and where it ended.
  void add_evaluation(std::int64_t step, double timestamp);
  /// Notes that up to this many steps before the next record may be missing from its count. The
  /// time that they could have taken is no pause.
  void allow_uncounted(double steps) { uncounted_ = steps; }
  /// Leaves out the time until the next record, because the job was restarted during it.
  void interrupt();

  /// Leaves out a jump of the clock that the job's real time shows. Call it after the last record.
  void limit_to(double wall_seconds) { has_jump_ = stamped_.has_jump(wall_seconds); }

  /// Returns nothing if the speed came without timestamps. Call it once, after the last record.
  std::optional<Paused> finish();

 private:
  struct Moment {
    std::int64_t step = 0;
    double seconds = 0;
  };

  /// The time between two records.
  struct Interval {
    double seconds = 0;
    double cost = 0;         ///< The time of its steps by the trainer's speed, up to the factor.
    double cost_of_lag = 0;  ///< A batch may be stamped as late as the next record.
    double cost_of_uncounted = 0;
    double steps = 0;
    std::optional<double> factor_after_evaluation;
  };

  void add_interval(Moment start, Moment end, double cost_of_step);
  static std::vector<Interval> without_batches(std::span<const Interval> intervals);
  void add_pauses_in(const std::vector<Interval>& intervals);

  Speed speed_;
  std::int64_t records_ = 0;
  std::int64_t first_step_ = 0;
  std::int64_t latest_step_ = -1;
  std::optional<Moment> previous_;
  std::optional<Moment> evaluation_;  ///< The first end of the latest evaluation since `previous_`.
  double previous_length_ = 0;
  double uncounted_ = 0;
  double resolution_ = 1;            ///< It is 0 once a timestamp has had a fraction of a second.
  std::vector<Interval> intervals_;  ///< Those that the sums below do not include yet.

  StampedTime stamped_;  ///< It includes the warm-up.
  /// What the longest interval has added to the sums below.
  struct {
    double steps = 0;
    double seconds = 0;
    double unexplained = 0;
    double paused = 0;
  } longest_;
  bool has_jump_ = false;

  double steps_ = 0;  ///< Unlike the other sums, it includes `intervals_`.
  double elapsed_ = 0;
  double stamp_error_ = 0;  ///< The most by which a timestamp may be late.
  double unexplained_ = 0;  ///< The elapsed time less that of all steps.
  double paused_ = 0;
  double rounding_ = 0;  ///< The most that rounded timestamps can have changed `paused_`.
};

}  // namespace runbench::measure
