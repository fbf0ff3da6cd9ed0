// Chooses the gates by which each case is judged.
#pragma once

#include <functional>
#include <vector>

#include "compare/pairing.hpp"
#include "runbench/plugin/description.hpp"
#include "suite/config.hpp"

namespace runbench::comparison {

/// Adds a gate on the sustained speed after each gate, with the same settings, if `applies` accepts
/// the added gate and the sustained speed has no gate of its own.
std::vector<Gate> with_sustained_speeds(const std::vector<Gate>& gates,
                                        const std::function<bool(const Gate&)>& applies);

/// Returns the gates by which a case is judged:
/// - All gates but those on a loss are suspended if the runs had unlike hardware.
/// - Speed gates are suspended if the two sides chose different warm-ups.
/// - If no speed gate has a value on both sides, a speed that both sides do have takes the place of
///   the first one. If there is no such speed, that gate becomes `required`.
/// - Each gate is followed by a copy for its metric's sustained speed, where the base has that.
/// - The gate on a step time that the trainer logged also applies to the probe's sustained one.
std::vector<Gate> with_speed_gates(const Pair& pair, std::vector<Gate> gates);

/// Returns whether the gate is on `throughput`, on `step_time`, or on another rate of the case.
bool is_speed_gate(const Gate& gate, const CaseResult& result);

/// Returns the gates of each pair, after the suite's `margin` and `gates` have adjusted them.
std::vector<std::vector<Gate>> gates_for(const std::vector<Pair>& pairs, const Results& base,
                                         const Results& candidate, const suite::Judging& judging);

/// Returns one gate for each metric. That gate checks every step if any pair's gate does.
std::vector<Gate> distinct_gates(const std::vector<std::vector<Gate>>& all);

}  // namespace runbench::comparison
