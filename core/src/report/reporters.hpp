// The built-in report formats.
#pragma once

#include <string>

#include "loader/catalog.hpp"
#include "runbench/history.hpp"
#include "runbench/plugin/results.hpp"
#include "runbench/suite.hpp"

namespace runbench::reports {

std::string terminal(const Results& results);
std::string json(const Results& results);
/// A row for each case.
std::string csv(const Results& results);
/// CSV with a row for each point of each series. Throws if the logs cannot be read.
std::string series(const Results& results, loader::Catalog& catalog);
std::string markdown(const Results& results);
std::string junit(const Results& results);
/// What github-action-benchmark's custom tools read. Each takes the metrics of one direction.
std::string benchmark_action(const Results& results, Better better);
/// The catalog's parsers read the curves from the raw logs.
std::string html(const Results& results, loader::Catalog& catalog);

std::string terminal_comparison(const Comparison& comparison);
std::string json_comparison(const Comparison& comparison);
/// A row for each metric of each case.
std::string csv_comparison(const Comparison& comparison);
std::string series_of_both(const Results& base, const Results& candidate, loader::Catalog& catalog);
std::string markdown_comparison(const Comparison& comparison);
std::string junit_comparison(const Comparison& comparison);
std::string html_comparison(const Comparison& comparison, loader::Catalog& catalog);

std::string html_history(const History& history);

std::string terminal_history(const History& history);

std::string terminal_plan(const SuitePlan& plan);
std::string json_plan(const SuitePlan& plan);

}  // namespace runbench::reports
