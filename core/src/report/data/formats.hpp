// The report formats that programs read.
#pragma once

#include <string>

#include "runbench/bisect.hpp"
#include "runbench/history.hpp"
#include "runbench/suite.hpp"
#include "runbench/tune.hpp"

namespace runbench::reports {

std::string json(const Results& results);
std::string json(const Comparison& comparison);
std::string json(const History& history);
std::string json(const Tuning& tuning);
std::string json(const Bisection& bisection);
std::string json(const SuitePlan& plan);

/// Returns the JSON that github-action-benchmark's custom tools read. Each of those tools takes the
/// metrics of one direction.
std::string benchmark_action(const Results& results, Better better);

/// Returns a row for each case.
std::string csv(const Results& results);
/// Returns a row for each metric of each case.
std::string csv(const Comparison& comparison);

/// Returns CSV with a row for each point of each curve that the runs hold.
std::string series(const Results& results);
std::string series(const Results& base, const Results& candidate);

/// Returns a test case for each case. It has a failure or an error whenever the exit code is not 0.
std::string junit(const Results& results);
std::string junit(const Comparison& comparison);

}  // namespace runbench::reports
