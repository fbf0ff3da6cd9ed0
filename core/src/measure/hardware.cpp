#include "measure/hardware.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "formats/text.hpp"
#include "measure/aggregate.hpp"
#include "measure/training_check.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::measure {
namespace {

constexpr const char* kBetweenKinds = " or ";
/// This is a case's `kSharedDeviceFact` if only some of its runs have that fact.
constexpr const char* kInSomeRuns = "in some runs";

}  // namespace

std::string hardware_name(const RunResult& run) {
  const auto nodes = run.facts.find(kHardwareFact);
  return (nodes == run.facts.end() ? "" : nodes->second) +
         (run.facts.contains(kSharedDeviceFact) ? "(shared)" : "");
}

std::map<std::string, std::string> facts_of(const CaseResult& result) {
  const auto first = std::ranges::find_if(result.runs, is_usable);
  if (first == result.runs.end()) return {};
  std::map<std::string, std::string> facts = first->facts;
  std::set<std::string> kinds;
  for (const RunResult& run : result.runs) {
    if (!is_usable(run)) continue;
    if (run.facts.contains(kHardwareFact)) kinds.insert(run.facts.at(kHardwareFact));
    if (run.facts.contains(kSharedDeviceFact) != first->facts.contains(kSharedDeviceFact))
      facts[kSharedDeviceFact] = kInSomeRuns;
    for (const auto& fact : run.facts) {
      if (fact.first.starts_with(kLossStateFact)) facts.insert(fact);
    }
  }
  if (!kinds.empty())
    facts[kHardwareFact] = formats::join({kinds.begin(), kinds.end()}, kBetweenKinds);
  return facts;
}

std::optional<std::string> unlike_hardware(const CaseResult& one, const CaseResult& other) {
  auto first = facts_of(one);
  auto second = facts_of(other);
  if (first[kSharedDeviceFact] != second[kSharedDeviceFact] ||
      first[kSharedDeviceFact] == kInSomeRuns)
    return "another program was computing on the device in some runs; repeat them on a free device";
  const std::string& before = first[kHardwareFact];
  const std::string& after = second[kHardwareFact];
  const char* advice = "choose one kind with a partition or --constraint";
  for (const std::string& kinds : {before, after}) {
    if (scan::contains(kinds, kBetweenKinds))
      return fmt::format("Slurm gave the runs of one side unlike nodes: {}; {}", kinds, advice);
  }
  if (before.empty() || after.empty() || before == after ||
      first[kChosenNodesFact] != second[kChosenNodesFact])
    return std::nullopt;
  return fmt::format("Slurm gave the sides unlike nodes: '{}' and '{}'; {}", before, after, advice);
}

}  // namespace runbench::measure
