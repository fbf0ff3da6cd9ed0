// How much a figure varies from run to run, and the distributions with which that is tested.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

struct Noise {
  double sd = 0;   ///< The standard deviation of one run, relative to the figure.
  double dof = 0;  ///< The degrees of freedom behind `sd`.
  /// If `sd` was derived from the means of whole sessions, this is the number of runs in a session.
  double runs_per_session = 1;
  /// The standard deviation that all runs of a session share, which more runs do not reduce.
  double shared = 0;
  /// This is true if the noise comes from a history of fewer than 10 values.
  bool is_tentative = false;

  double variance_of_mean(double runs) const;
};

/// Returns the noise of a case's metric from another source than the two sides, such as a history.
using KnownNoise =
    std::function<std::optional<Noise>(const CaseResult&, const std::string& metric)>;

/// Returns the values of the runs whose mean is the case's figure.
std::vector<double> run_values(const CaseResult& result, const std::string& metric);

/// Estimates the noise from each side's spread about its own mean. This needs repeated runs.
std::optional<Noise> unpaired_noise(std::span<const double> base,
                                    std::span<const double> candidate);

/// Estimates the noise from the differences within pairs of consecutive runs, which a slow drift
/// does not affect. Both sides must have the same number of runs.
std::optional<Noise> paired_noise(std::span<const double> base, std::span<const double> candidate);

/// Combines two estimates, each weighted by its degrees of freedom.
Noise pooled(const Noise& a, const Noise& b);

/// Moves each case's noise towards the typical noise of all the cases, and raises its degrees of
/// freedom. The more alike the cases are, the further it moves. This is the moderated variance of
/// Smyth (2004).
void shrink_together(std::span<Noise* const> cases);

/// Returns the probability that Student's t exceeds `t`.
double t_tail(double t, double dof);

/// Returns the value that Student's t exceeds with that probability.
double t_quantile(double probability, double dof);

/// Returns the probability that the ratio of two estimates of one variance exceeds `ratio`.
double f_tail(double ratio, double upper_dof, double lower_dof);

/// Return the mean and the variance of log(estimated variance / true variance).
double log_variance_bias(double dof);
double log_variance_spread(double dof);

}  // namespace runbench::comparison
