#pragma once

#include <string>
#include <vector>

#include "runbench/plugin/description.hpp"
#include "runbench/plugin/results.hpp"
#include "suite/config.hpp"

namespace runbench::suite {

/// Returns the plugin's own gates, or else one for each metric that has a column and a better
/// direction. If there is no metric at all, the only gate is on the wall time.
std::vector<Gate> default_gates(const Description& plugin, const std::vector<Metric>& metrics);

/// Applies a suite's `margin` and `gates`. A gate on a metric outside `known` is an error.
std::vector<Gate> adjusted_gates(std::vector<Gate> gates, const Judging& judging,
                                 const std::vector<std::string>& known);

/// Returns the metrics whose whole series the gates need.
std::vector<std::string> curves_for(const std::vector<Gate>& gates);

/// Returns the gates in the form of a suite's `gates` key.
Value gates_document(const std::vector<Gate>& gates);

/// Return the metrics that a run may find by itself, and the gates for them and for its wall time.
std::vector<Metric> automatic_metrics();
std::vector<Gate> automatic_gates();

/// Returns whether the gate applies to a base with these figures. An automatic gate needs its
/// metric, and one on wall time or host memory applies only where the trainer has nothing better.
bool applies_to(const Gate& gate, const Figures& base);

/// Returns the gates that apply to at least one of the cases.
std::vector<Gate> settled_gates(const Results& results);

}  // namespace runbench::suite
