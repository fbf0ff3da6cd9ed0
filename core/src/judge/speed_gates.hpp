// What a gate on a speed judges besides its own metric.
#pragma once

#include <vector>

#include "judge/pairing.hpp"
#include "runbench/plugin/description.hpp"

namespace runbench::judge {

/// Returns the gates by which a case is judged:
/// - If no speed gate has a value on both sides, a speed that both sides do have takes the place of
///   the first one. If there is no such speed, that gate becomes `required`.
/// - Each gate is followed by a copy for its metric's sustained speed, where both sides have that.
std::vector<Gate> with_speed_gates(const Pair& pair, std::vector<Gate> gates);

/// Returns whether the gate is on `throughput`, on `step_time`, or on another rate of the case.
bool is_speed_gate(const Gate& gate, const CaseResult& result);

}  // namespace runbench::judge
