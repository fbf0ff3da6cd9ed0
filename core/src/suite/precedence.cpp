#include "suite/precedence.hpp"

#include <fmt/format.h>

#include <cmath>

#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "suite/matrix.hpp"

namespace runbench::suite {

Precedence::Precedence(const std::vector<PlannedCase>& cases, const Config& config) {
  std::map<std::string_view, const PlannedCase*> earlier;
  for (const PlannedCase& point : cases) {
    if (!point.plan.follows.is_null()) {
      const std::string id = case_id(point.plan.follows);
      if (!earlier.contains(id)) {
        throw Error(fmt::format("case {} continues from {}, which is not among the cases before it",
                                point.id, id),
                    "check 'exclude' and --only");
      }
      leaders_[&point] = earlier.at(id);
    }
    earlier.emplace(point.id, &point);
  }
  for (const Value& name : config.prune) add_pruned(cases, name);
}

void Precedence::add_pruned(const std::vector<PlannedCase>& cases, const Value& name) {
  // Each group holds the cases that differ only in this parameter.
  std::map<std::string, std::map<double, const PlannedCase*>> groups;
  for (const PlannedCase& point : cases) {
    const Value& value = point.params[name.text()];
    if (value.is_null()) continue;
    if (!std::isfinite(value.if_number().value_or(NAN))) {
      throw Error(name.where(), fmt::format("{} cannot be pruned: its value {} is not a number",
                                            name.text(), value.quoted()));
    }
    Value others = point.params;
    others.erase(name.text());
    groups[case_id(others)].emplace(value.number(), &point);
  }
  if (groups.empty()) {
    throw Error(name.where(), "there is no parameter " + name.quoted() + " to prune",
                formats::suggest(name.text(), formats::keys_of(cases.front().params)));
  }
  for (const auto& [others, by_value] : groups) {
    for (auto larger = std::next(by_value.begin()); larger != by_value.end(); ++larger)
      next_smaller_[larger->second].push_back(std::prev(larger)->second);
  }
}

const PlannedCase* Precedence::leader_of(const PlannedCase& point) const {
  return leaders_.contains(&point) ? leaders_.at(&point) : nullptr;
}

std::vector<const PlannedCase*> Precedence::next_smaller(const PlannedCase& point) const {
  return next_smaller_.contains(&point) ? next_smaller_.at(&point)
                                        : std::vector<const PlannedCase*>();
}

}  // namespace runbench::suite
