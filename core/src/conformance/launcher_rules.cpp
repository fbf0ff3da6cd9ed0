#include <fmt/format.h>

#include <algorithm>

#include "conformance/rules.hpp"
#include "formats/json.hpp"
#include "formats/text.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::conformance {
namespace {

/// Returns everything that the launcher planned, as lines of JSON.
std::vector<std::string> planned_lines(const Subject& subject) {
  Observer quiet;
  const SuitePlan planned = plan(Suite(subject.config.document), subject.registry, quiet);
  Value::Map plans{{"set-up", detail::encode(planned.setup)}};
  for (const PlannedCase& point : planned.cases)
    plans.emplace_back(point.id, detail::encode(point.plan));
  return formats::split_list(formats::to_json(plans), "\n");
}

}  // namespace

SkipReason plans_the_same_twice(const Subject& subject) {
  std::vector<std::string> first;
  if (SkipReason reason = refusal_of([&] { first = planned_lines(subject); })) return reason;
  const std::vector<std::string> second = planned_lines(subject);
  if (first == second) return {};
  const auto [before, after] = std::ranges::mismatch(first, second);
  throw Error(
      fmt::format("the first plan has {} where the second has {}",
                  before == first.end() ? "no more" : *before,
                  after == second.end() ? "no more" : *after),
      "for what differs between runs, use a reference such as Word::run_dir() or Word::port()");
}

}  // namespace runbench::conformance
