#include "measure/figure_units.hpp"

#include "formats/quantity.hpp"

namespace runbench::measure {
namespace {

/// A rate of steps converts to a time too, but that would turn the better direction around.
bool are_proportional(const std::string& from, const std::string& to) {
  const auto one = formats::convert({1}, from, to);
  return one && formats::convert({2}, from, to)->value > one->value;
}

}  // namespace

void convert_figure(Figure& figure, const std::string& unit) {
  if (figure.unit == unit || !are_proportional(figure.unit, unit)) return;
  for (std::optional<double>* value : {&figure.value, &figure.median}) {
    if (*value) *value = formats::convert({**value}, figure.unit, unit)->value;
  }
  figure.unit = unit;
}

void match_units(CaseResult& base, const CaseResult& candidate) {
  for (const auto& [name, wanted] : candidate.metrics) {
    const auto found = base.metrics.find(name);
    if (found == base.metrics.end() || !wanted.value || !formats::is_convertible(wanted.unit))
      continue;
    const auto adjust = [&unit = wanted.unit](Figure& figure) {
      if (figure.unit.empty() && !figure.summary) figure.unit = unit;
      convert_figure(figure, unit);
    };
    adjust(found->second);
    for (RunResult& run : base.runs) {
      if (!run.metrics.contains(name)) continue;
      Figure& figure = run.metrics.at(name);
      if (run.curves.contains(name) && are_proportional(figure.unit, wanted.unit)) {
        for (double& value : run.curves.at(name).values)
          value = formats::convert({value}, figure.unit, wanted.unit)->value;
      }
      adjust(figure);
    }
  }
}

}  // namespace runbench::measure
