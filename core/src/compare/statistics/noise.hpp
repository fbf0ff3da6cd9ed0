// How much a figure varies from run to run.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

struct Noise {
  double sd = 0;   ///< Of one run, relative to the figure.
  double dof = 0;  ///< The degrees of freedom behind `sd`.
  /// Where `sd` was scaled up from the means of whole sessions, the runs in each of those.
  double runs_per_session = 1;
  /// The deviation that all runs of a session share, so that further ones do not average it out.
  double shared = 0;
  /// It comes from a history that is too short to be relied on.
  bool is_tentative = false;

  double variance_of_mean(double runs) const;
};

/// The noise of a case's metric, where something besides the two sides tells it. May be empty.
using KnownNoise =
    std::function<std::optional<Noise>(const CaseResult&, const std::string& metric)>;

/// The values of the runs that the case's figure is the mean of.
std::vector<double> run_values(const CaseResult& result, const std::string& metric);

/// From the spread of each side about its own mean. Nothing without repeats.
std::optional<Noise> unpaired_noise(std::span<const double> base,
                                    std::span<const double> candidate);

/// From the differences between runs that were neighbours in time, which a drift leaves alone.
/// The sides must have as many runs.
std::optional<Noise> paired_noise(std::span<const double> base, std::span<const double> candidate);

/// One estimate from two, each weighted by its degrees of freedom.
Noise pooled(const Noise& a, const Noise& b);

/// Moves each case's noise of one metric towards that of them all, by as much as they are alike,
/// and adds the degrees of freedom that this gains. This is Smyth's (2004) moderated variance.
void shrink_together(std::span<Noise* const> cases);

}  // namespace runbench::comparison
