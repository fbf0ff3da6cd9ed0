// The rules, shared by all parsers, that fail a run which trained nothing or whose figures come
// from too few readable values.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "measure/movement.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::measure {

/// A run's fact of this name and a metric's name says that the metric has one of the states below.
/// A healthy run may have any of them, so it is a fault only if the base does not have it.
constexpr const char* kLossStateFact = "state.";
constexpr const char* kAlwaysNearZero = "always near 0";
constexpr const char* kEndsNotFinite = "not finite at the end";

/// This is the message of the failure that evidence of a gradient overrules.
constexpr const char* kNoSignOfTraining =
    "the gradient norm is always 0 and the loss does not fall, so the log shows no training";

bool is_gradient_norm(std::string_view metric);

/// Follows the values of one attempt as they come, and keeps only counts of them.
class TrainingCheck {
 public:
  struct Place {
    std::string_view file;  ///< It must outlive the check.
    std::int64_t line = 0;
    std::int64_t step = -1;
  };

  /// Takes a training value of the metric with this index. The name is read on first use only.
  void add(std::uint32_t metric, std::string_view name, double value, const Place& at);
  /// Takes the first loss of each evaluation.
  void add_evaluation(double loss, const Place& at);
  /// Notes that the metric's latest value began a new step.
  void count_step(std::uint32_t metric);
  /// Notes that a record has `text`, which may be empty, in place of the metric's value.
  void add_unreadable(std::uint32_t metric, std::string_view name, std::string_view text,
                      const Place& at);

  /// Returns why the run must not pass, even if it ended normally.
  std::optional<Failure> failure() const;
  /// These two return a failure that the values suggest, but that other evidence may overrule.
  std::optional<Failure> doubt_about_last_norm() const;
  std::optional<Failure> doubt_about_zero_norms() const;
  bool has_falling_loss() const;
  std::vector<std::string> warnings() const;
  /// Returns the facts about states that only a comparison can show to be faults.
  std::map<std::string, std::string> states() const;

 private:
  /// Counts consecutive values of one kind, such as zeros.
  struct Streak {
    std::int64_t length = 0;           ///< The length of the current streak.
    std::int64_t longest_earlier = 0;  ///< The length of the longest streak that has ended.
    Place start;
    std::int64_t steps = 0;  ///< The distance from its first value to its latest.

    void extend(const Place& at) {
      if (length++ == 0) start = at;
      steps = at.step - start.step;
    }
    void end() { longest_earlier = std::max(longest_earlier, std::exchange(length, 0)); }
    /// Returns whether the current streak is too long to be temporary.
    bool persists(std::int64_t least) const { return length >= least && length > longest_earlier; }
  };

  struct Signs {
    bool has_positive = false;
    bool has_negative = false;

    bool are_mixed() const { return has_positive && has_negative; }
  };

  /// What the rules for a loss need to know about its values.
  struct LossHistory {
    std::int64_t steps = 0;
    std::int64_t latest_step = -1;
    double peak = 0;                 ///< This and `recent` are magnitudes.
    std::array<double, 3> recent{};  ///< The values before `zeros`, with the latest last.
    Movement movement;
    Signs value_signs;
    Signs zero_signs;  ///< A log prints `-0.0` for a small negative value.
    Streak zeros;
    Streak steps_without;
    std::size_t metrics_before = 0;  ///< How many metrics had appeared by the latest value.
    std::optional<double> closing;   ///< A value for the whole run, after those of steps.
    Place closing_place;

    void add(double value, const Place& at);
    bool had_decayed() const;
  };

  struct Trend {
    double peak = 0;
    double latest = 0;

    void add(double value) { peak = std::max(peak, latest = value); }
    bool has_fallen_below(double share) const { return peak > 0 && latest < share * peak; }
  };

  enum class Role : std::uint8_t { unseen, other, loss, grad_norm, loss_scale, reward };

  struct Track {
    Role role = Role::unseen;
    std::int64_t readable = 0;
  };

  struct Gaps {
    std::int64_t count = 0;
    std::int64_t garbled = 0;  ///< The number that are not placeholders such as `null`.
    std::int64_t readable_before = 0;
    Streak streak;
    std::string name;
    std::string example;
  };

  Track& track(std::uint32_t metric, std::string_view name);
  Track& add_track(std::uint32_t metric, std::string_view name);
  void add_grad_norm(double value, const Place& at);
  bool is_policy_loss(const LossHistory& loss) const;
  std::optional<Failure> loss_failure() const;
  bool is_zero_explained(const LossHistory& loss) const;
  std::optional<Failure> zero_loss_failure(const std::string& name, const LossHistory& loss) const;
  bool lacks_gradient() const { return finite_norms_ > 0 && norm_.peak == 0; }
  std::optional<Failure> flat_loss_failure(const LossHistory& loss) const;
  std::optional<Failure> vanished_loss_failure(std::uint32_t metric) const;
  std::optional<Failure> gradient_failure() const;
  std::optional<Failure> unreadable_failure(std::uint32_t metric, const Gaps& gaps) const;

  std::vector<Track> tracks_;  ///< This and the maps are indexed by metric.
  std::map<std::uint32_t, std::pair<std::string, LossHistory>> losses_;
  std::map<std::uint32_t, Gaps> gaps_;
  Place latest_;
  std::int64_t steps_ = 0;

  std::int64_t finite_norms_ = 0;
  Trend norm_;
  Streak bad_norms_;
  Streak zero_norms_;
  bool has_loss_scale_ = false;
  /// These two are the furthest losses that are finite and not 0.
  std::int64_t step_of_sound_loss_ = -1;
  Place sound_evaluation_;

  Movement evaluations_;

  Trend reward_;
  bool has_rewards_ = false;
  bool has_preferences_ = false;
};

}  // namespace runbench::measure
