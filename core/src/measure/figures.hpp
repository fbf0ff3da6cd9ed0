// Turns the series that a run's parsers gave into its figures and curves.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "measure/collector.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::measure {

struct FigureRequest {
  std::vector<Metric> metrics;         ///< What the plugins and the plan describe.
  std::vector<std::string> curves;     ///< Metrics whose series are kept, besides those that ask.
  std::string* explanation = nullptr;  ///< If set, it is told which lines gave which figures.
  std::string console;                 ///< The name of the console log.
  bool thins_curves = false;           ///< See `thinned_curve_of`.
};

struct Measurements {
  Figures figures;
  std::map<std::string, Curve> curves;
  std::vector<std::string> missing;  ///< Why each required metric has no value.
  std::vector<std::string> doubts;   ///< Warnings about the figures of a run that passed.
};

/// Takes the series out of the collectors. Where two have the same metric, the later one counts.
Measurements measure_series(std::span<Collector* const> collectors, const FigureRequest& request);

}  // namespace runbench::measure
