#include "report/overview.hpp"

#include <algorithm>

namespace runbench::reports {

std::vector<std::string> parameter_names(const Results& results) {
  std::vector<std::string> names;
  for (const CaseResult& result : results.cases) {
    for (const auto& [name, value] : result.params.map()) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

std::vector<Ratio> ratios_in_use(const Results& results) {
  std::vector<Ratio> used = results.ratios;
  std::erase_if(used, [&](const Ratio& ratio) {
    return std::ranges::none_of(results.cases, [&](const CaseResult& result) {
      return result.ratios.contains(ratio.name);
    });
  });
  return used;
}

Figure example_of(const Results& results, const std::string& metric) {
  Figure example;
  for (const CaseResult& result : results.cases) {
    const auto found = result.metrics.find(metric);
    if (found == result.metrics.end()) continue;
    example = found->second;
    if (example.value) break;
  }
  return example;
}

const RunResult* worst_run(const CaseResult& result) {
  auto found = std::ranges::find(result.runs, Status::failed, &RunResult::status);
  if (found == result.runs.end()) {
    found = std::ranges::find_if(result.runs,
                                 [](const RunResult& run) { return run.status != Status::ok; });
  }
  return found == result.runs.end() ? nullptr : &*found;
}

std::string text_of(const Value& parameter) {
  return parameter.is_scalar() ? parameter.text() : "";
}

}  // namespace runbench::reports
