// Summarises a job's steps, or finds what differs between the steps of two jobs. A job has at
// least one rank.
#pragma once

#include "runbench/why.hpp"
#include "traces/ranks.hpp"

namespace runbench::traces {

/// Describes the rank that the others wait for, or else the lowest rank.
StepAnalysis analyse(const Ranks& job);

/// Compares that rank of the candidate with the same rank of the base. On the other ranks, a slow
/// rank only shows as communication.
StepAnalysis analyse(const Ranks& base, const Ranks& candidate);

}  // namespace runbench::traces
