// Follows one metric of one case through a history, and judges each night against the accepted
// level.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "compare/statistics/common_effect.hpp"
#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/description.hpp"

namespace runbench::comparison {

/// A level takes in at least this many nights.
constexpr std::size_t kFewestNightsOfLevel = 5;

/// This many nights confirm a regression, whether by their values or as slow nights in a row.
constexpr int kNightsToConfirm = 3;

/// What a history holds for one metric of one case. A night is an index into `values`, and the last
/// night is the one that is judged.
struct GatedSeries {
  Nightly values;
  double margin = 0;
  double slack = 0;
  std::optional<Better> better;  ///< If this is absent, a change either way is a regression.
  bool is_timing = false;
  /// A few runs can check a shift of the whole suite, so noise does not excuse one.
  bool is_shift = false;
  std::map<std::size_t, Finding> findings;
  /// For each night on which a regression was accepted, the first night of the accepted level.
  std::map<std::size_t, std::size_t> acceptances;
};

/// The verdict on a series' last night.
struct Standing {
  MetricChange change;    ///< Its `since` lacks the times and commits of the next two nights.
  std::size_t first = 0;  ///< The first night away from the level.
  std::size_t good = 0;   ///< The last night at the level.
  std::size_t newest_level = 0;  ///< The first night of the level that `history accept` would take.
};

/// The noise of one night, and the significance level of a test.
struct NightNoise {
  std::optional<Noise> own;  ///< Without the common effect.
  double common = 0;         ///< The standard deviation that the common effect adds.
  double alpha = 0;
};

/// The level is the mean of its first nights, and then stays fixed, so that drift adds up. Nights
/// that leave it form an excursion. An excursion ends when the values return, and it becomes the
/// level if it is a lasting improvement or is accepted.
class LevelTracker {
 public:
  /// The series must outlive the tracker. It works on logarithms if all values are positive.
  explicit LevelTracker(const GatedSeries& series);

  bool is_logarithmic() const { return is_logarithmic_; }
  /// Returns the values as the tracker sees them, without what `remove` has taken out.
  const Nightly& own_values() const { return own_; }
  /// Takes a share of each night's common effect out of the values. Call it before `observe`.
  void remove(const Nightly& effects, double share);

  void set_noise(const NightNoise& noise);
  /// Takes in the next night. Call it for each night in order.
  void observe(std::size_t night);

  /// Returns for each night the level that was accepted then, as all of its nights estimate it.
  Nightly levels() const;
  /// The last night must have been observed, and it and an earlier night must have a value.
  Standing standing() const;

 private:
  /// The distance of some nights from the level, which is positive in the excursion's direction.
  struct Distance {
    double own = 0;
    double whole = 0;  ///< With the common effect.
    double error = 0;  ///< The standard error, in units of the noise of one night.
  };
  using Nights = std::span<const std::size_t>;

  double sd() const;
  double relative(double difference) const;
  Finding finding_of(std::size_t night) const;
  Distance distance_of(Nights nights) const;
  Distance distance_of(std::size_t night) const { return distance_of({&night, 1}); }
  Nights newest(std::size_t count) const;
  std::vector<std::size_t> nights_before(std::size_t night) const;

  bool is_regression() const;
  bool is_beyond(double distance, double share_of_margin = 1) const;
  bool stands_out(const Distance& distance, double share_of_margin, double errors) const;
  bool is_suspect(std::size_t night) const;
  bool is_significant(const Distance& distance) const;
  bool is_large(const Distance& distance) const;
  bool has_lasted(std::size_t fewest_nights) const;
  bool needs_no_confirmation() const;
  bool has_returned(std::size_t night) const;
  int slow_nights_before(std::size_t night) const;
  std::size_t start_of_excursion() const;
  std::size_t start_of_newest_level() const;
  bool is_gradual(std::size_t first) const;

  void add_to_level(std::size_t night);
  void extend_excursion(std::size_t night);
  void end_excursion();
  void restart_level(std::size_t first, std::size_t last);
  void give_verdict(MetricChange& change, std::size_t night) const;

  const GatedSeries* series_;
  bool is_logarithmic_;
  Nightly whole_;
  Nightly own_;
  NightNoise noise_;
  double critical_t_ = 0;

  std::map<std::size_t, double> levels_;  ///< By the first night of each.
  double level_ = 0;
  std::vector<std::size_t> level_nights_;
  std::vector<std::size_t> good_nights_;  ///< The nights since the level began that were at it.
  std::vector<std::size_t> excursion_;
  double direction_ = 1;  ///< The sign of the excursion, or of the newest night if there is none.
  bool is_confirmed_ = false;
  std::size_t recovery_ = 0;  ///< The night after the last confirmed regression that has ended.
  int single_nights_ = 0;     ///< The number of excursions that lasted for one night.
};

}  // namespace runbench::comparison
