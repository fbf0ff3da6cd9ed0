// Turns the series that a run's parsers gave into its figures and curves.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "measure/collector.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::measure {

struct FigureRequest {
  std::vector<Metric> metrics;           ///< What the plugins and the plan describe.
  std::vector<std::string> curves;       ///< Further metrics whose curves are to be kept.
  std::string* explanation = nullptr;    ///< If set, it receives the lines behind each figure.
  std::string console;                   ///< The name of the console log.
  bool thins_curves = false;             ///< See `thinned_curve_of`.
  std::set<std::string> stated_warmups;  ///< The speeds whose warm-up the user has stated.
};

struct Measurements {
  Figures figures;
  std::map<std::string, Curve> curves;
  std::vector<std::string> missing;  ///< Why each required metric has no value.
  std::vector<std::string> caveats;  ///< Warnings about the figures, for a run that passes.
};

/// Takes the series out of the collectors. If two have the same metric, the later one counts.
Measurements measure_series(std::span<Collector* const> collectors, const FigureRequest& request);

}  // namespace runbench::measure
