#include "launch/prerequisites.hpp"

#include <fmt/format.h>

#include "system/bindings.hpp"

namespace runbench::launch {
namespace {

constexpr std::string_view kPruned = "pruned, since ";

}  // namespace

std::vector<std::vector<std::size_t>> Prerequisites::order(const std::vector<Slot>& slots) const {
  std::map<std::pair<const PlannedCase*, int>, std::size_t> places;
  for (const Slot& slot : slots) places.emplace(std::pair(slot.point, slot.repeat), places.size());

  std::vector<std::vector<std::size_t>> earlier;
  for (const Slot& slot : slots) {
    std::vector<const PlannedCase*> others = precedence_.next_smaller(*slot.point);
    others.push_back(precedence_.leader_of(*slot.point));
    earlier.emplace_back();
    for (const PlannedCase* other : others) {
      if (const auto place = places.find({other, slot.repeat}); place != places.end())
        earlier.back().push_back(place->second);
    }
  }
  return earlier;
}

std::vector<Slot> Prerequisites::with_leaders(Slot slot) const {
  std::vector<Slot> slots{slot};
  while (const PlannedCase* leader = precedence_.leader_of(*slots.front().point))
    slots.insert(slots.begin(), {leader, slot.repeat});
  return slots;
}

std::optional<RunResult> Prerequisites::result_of(Slot slot) const {
  const std::optional<store::RunDirectory> last = directory_.last_try(slot);
  return last ? last->stored() : std::nullopt;
}

std::optional<std::string> Prerequisites::reason_to_prune(Slot slot) const {
  for (const PlannedCase* smaller : precedence_.next_smaller(*slot.point)) {
    const std::optional<RunResult> result = result_of({smaller, slot.repeat});
    if (!result) continue;
    if (result->failure && result->failure->kind == FailureKind::oom)
      return fmt::format("{}{} ran out of memory", kPruned, smaller->id);
    if (result->reason.starts_with(kPruned)) return result->reason;
  }
  return std::nullopt;
}

Prerequisites::Decision Prerequisites::check(Slot slot) const {
  if (auto reason = reason_to_prune(slot)) return {std::move(reason)};
  const PlannedCase* leader = precedence_.leader_of(*slot.point);
  if (leader == nullptr) return {};

  std::optional<RunResult> result = result_of({leader, slot.repeat});
  if (!result || result->status != Status::ok)
    return {fmt::format("it goes on from {}, which did not pass", leader->id)};
  Decision decision{.facts = std::move(result->facts)};
  system::for_each_word(slot.point->plan, [&](const Word& word) {
    for (const auto& [kind, name] : word.parts()) {
      if (kind == Word::Kind::fact && !decision.facts.contains(name))
        decision.reason_to_skip = fmt::format("the log of {} names no {}", leader->id, name);
    }
  });
  return decision;
}

}  // namespace runbench::launch
