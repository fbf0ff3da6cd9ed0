// Makes the closing rates of a transformers Trainer comparable across the nights of a history.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "history/reader.hpp"

namespace runbench::comparison {

/// A history stores each night's rates as they were read. This applies `match_planned_rates` to
/// each night that reached another epoch than the newest, and keeps the newest values as they are.
/// The trends are those of the entries before `end`.
void match_planned_nights(const history::Reader& reader, const std::string& case_id,
                          std::vector<Trend>& trends, std::size_t end = SIZE_MAX);

/// Puts the printed rates of the nights whose throughput was withheld into its trend, so that
/// `match_planned_nights` can relate them to the others. `newest` holds each trend's last figure.
void add_withheld_nights(const history::Reader& reader, const std::string& case_id, std::size_t end,
                         std::vector<Trend>& trends, Figures& newest);

}  // namespace runbench::comparison
