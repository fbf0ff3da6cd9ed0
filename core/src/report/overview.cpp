#include "report/overview.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/text.hpp"
#include "runbench/plugin/detail/documents.hpp"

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

CaseIndex::CaseIndex(const Results* results) {
  if (results == nullptr) return;
  for (const CaseResult& result : results->cases) cases_.emplace(result.id, &result);
}

const CaseResult* CaseIndex::find(std::string_view id) const {
  const auto found = cases_.find(id);
  return found == cases_.end() ? nullptr : found->second;
}

bool has_own_directory(const Results& results) {
  return !results.directory.empty() && results.origin.empty();
}

std::string status_counts(const Results& results) {
  std::vector<std::string> counts;
  for (const Status status :
       {Status::ok, Status::failed, Status::incomplete, Status::pending, Status::skipped}) {
    const auto count = std::ranges::count(results.cases, status, &CaseResult::status);
    if (count > 0) counts.push_back(fmt::format("{} {}", count, detail::name_of(status)));
  }
  return formats::counted(results.cases.size(), "case") + (counts.empty() ? "" : "; ") +
         formats::join(counts, ", ");
}

std::int64_t step_at(const Curve& curve, std::size_t index) {
  return curve.steps.size() == curve.values.size() ? curve.steps[index]
                                                   : static_cast<std::int64_t>(index) + 1;
}

std::optional<double> number_of(const Value& parameter) {
  const auto number = parameter.if_number();
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::string text_of(const Value& parameter) {
  return parameter.is_scalar() ? parameter.text() : "";
}

}  // namespace runbench::reports
