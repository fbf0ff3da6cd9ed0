// Which lines gave which figures, for `parse --explain`.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "measure/series.hpp"
#include "runbench/plugin/description.hpp"

namespace runbench::measure {

/// The line that a parser was reading when it gave a sample.
struct Origin {
  std::string file;
  std::int64_t line = 0;  ///< 0 for what it gave once the logs had ended.
  std::string text;
};

/// One for each sample of a series. The samples of one line share theirs.
using Origins = std::vector<std::shared_ptr<const Origin>>;

/// A paragraph: the figure, its rule, the lines that counted and those that did not, and examples.
/// Lines of the `console` log go by number alone.
std::string explain_figure(const Metric& metric, const Series& series, const Origins& origins,
                           const std::string& console);

}  // namespace runbench::measure
