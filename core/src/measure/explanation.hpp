// Describes which lines gave which figures, for `parse --explain`.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "measure/series.hpp"
#include "runbench/plugin/description.hpp"

namespace runbench::measure {

/// The line that a parser was reading when it gave a sample.
struct Origin {
  std::string file;
  std::int64_t line = 0;  ///< It is 0 if the parser gave the sample after the last line.
  std::string text;
};

/// The origin of each sample of a series. The samples of one line share one origin.
using Origins = std::vector<std::shared_ptr<const Origin>>;

/// Returns a paragraph with the figure, its rule, the lines that were and were not counted, and
/// examples. Lines of the `console` log are given without a file name.
std::string explain_figure(const Metric& metric, const Series& series, const Origins& origins,
                           const std::string& console, std::optional<double> sustained);

/// Says which field each metric is read from, where a parser chose it and gave a `field.` fact.
std::string explain_fields(const std::map<std::string, std::string>& facts);

}  // namespace runbench::measure
