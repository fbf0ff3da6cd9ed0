#include "compare/summary_rules.hpp"

#include <utility>

namespace runbench::comparison {
namespace {

bool needs_its_median(const Figure& own, const Figure& other) {
  return own.median && other.value && own.scope == other.scope &&
         other.summary.value_or(Summary::median) == Summary::median;
}

void use_median(Figure& figure) {
  if (!figure.median) return;
  figure.value = std::exchange(figure.median, std::nullopt);
  figure.summary = Summary::median;
}

}  // namespace

bool have_different_summaries(const Figure& a, const Figure& b) {
  return (a.summary && b.summary && a.summary != b.summary) || needs_its_median(a, b) ||
         needs_its_median(b, a);
}

std::vector<std::string> use_medians_like(const CaseResult& other, CaseResult& own) {
  std::vector<std::string> names;
  for (auto& [name, figure] : own.metrics) {
    if (!other.metrics.contains(name) || !needs_its_median(figure, other.metrics.at(name)))
      continue;
    names.push_back(name);
    use_median(figure);
    for (RunResult& run : own.runs) {
      if (run.metrics.contains(name)) use_median(run.metrics.at(name));
    }
  }
  return names;
}

}  // namespace runbench::comparison
