// Makes the closing rates of two transformers Trainers comparable.
#pragma once

#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

/// A Trainer divides its planned work by its time, even if it stopped early, and rounds the result
/// to three decimals. Where a parser could not confirm that work, this gives all runs that planned
/// the same work the speeds that their epochs and exact times show, relative to the longest run.
/// If that run's own rates were withheld, the speeds are in epochs a second.
///
/// A side that reached another epoch may also have had other data. If the numbers of records do not
/// tell which it was, the new side loses these speeds. The runs get a warning in both cases.
void match_planned_rates(CaseResult& base, CaseResult& candidate);

}  // namespace runbench::comparison
