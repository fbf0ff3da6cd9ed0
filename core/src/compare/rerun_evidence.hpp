// The statistical tests that decide one suspect from its reruns.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compare/statistics/noise.hpp"
#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

/// No case runs again more often than this.
constexpr int kMostReruns = 8;
/// This many typical cases stand for a shift, and take turns to run.
constexpr std::size_t kCasesOfShift = 4;
/// Reruns clear a suspect once they rule out a regression of this many margins.
constexpr double kMarginsToRuleOut = 2.25;

/// One metric of one case, or a shift of one metric, that more runs have to decide.
struct Question {
  std::string metric;
  std::vector<std::size_t> cases;  ///< Indices into `Comparison::cases`.
  bool is_shift = false;
};

/// Returns the new side's figure for the case with that index.
const Figure& judged_figure(const Comparison& comparison, std::size_t index,
                            const std::string& metric);

/// The reruns of one question, as ratios to the base, and what they show. All distances are
/// logarithms, and are positive in the direction of the suspected regression.
class Evidence {
 public:
  Evidence(const Comparison& comparison, const Question& question, const MetricChange& change,
           std::size_t questions);

  void add(std::optional<double> base, double candidate);

  int count() const { return static_cast<int>(new_.size()); }
  double measured_change() const;

  /// Returns nothing if more runs are needed. `none` means that the new code is as fast as the old,
  /// while it is unclear whether both are at the level.
  std::optional<Finding> finding(bool environment_changed) const;

  /// Returns whether several pairs have failed to show the regression even in an uncorrected test.
  /// If no more can be done, they then count for more than the run that raised the suspicion.
  bool casts_doubt() const;

 private:
  int fewest_reruns() const;
  void set_earlier_noise(const Comparison& comparison, const Question& question);
  double distance(const std::vector<double>& ratios) const;
  double gap_without_largest() const;
  double own_distance(const std::vector<double>& ratios) const;
  std::optional<double> night_noise() const;
  std::optional<Noise> run_noise() const;
  bool rules_out_suspicion(double distance, double error, double dof) const;
  std::optional<Finding> against_level(const Noise& noise, double alpha) const;
  bool may_be_a_lucky_level(const Noise& noise) const;
  std::optional<Finding> without_a_gap(const Noise& noise, bool environment_changed) const;

  MetricChange change_;
  bool is_shift_;
  bool has_history_;
  bool is_timing_;
  double alpha_;  ///< It is one-sided, and shared among all questions and their reruns.
  double alpha_among_cases_;
  double direction_ = 1;
  double margin_ = 0;
  double suspected_ = 0;           ///< The distance that made it a suspect.
  double common_ = 0;              ///< The part of tonight's distance that all cases share.
  std::optional<double> earlier_;  ///< The noise of a run, as it was known before the reruns.
  double dof_ = 0;
  std::vector<double> old_;
  std::vector<double> new_;
};

}  // namespace runbench::comparison
