#include "runbench/why.hpp"

#include "traces/analysis.hpp"

namespace runbench {

WhyResult why(const std::vector<std::filesystem::path>& paths) {
  if (paths.empty() || paths.size() > 2)
    throw Error("'why' needs one path or two", "name a trace, or BASE and NEW");
  const traces::Ranks first = traces::read_ranks(paths.front());
  return {{paths.size() == 1 ? traces::analyse(first)
                             : traces::analyse(first, traces::read_ranks(paths.back()))}};
}

}  // namespace runbench
