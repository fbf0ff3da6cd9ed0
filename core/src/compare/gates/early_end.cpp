#include "compare/gates/early_end.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "formats/text.hpp"
#include "formats/tree.hpp"

namespace runbench::comparison {
namespace {

/// A job that trains for a fixed time takes a few more or fewer steps from run to run.
constexpr double kLeastShareOfSteps = 0.9;
/// Steps that are not logged, such as those of the warm-up, make the proportion inexact.
constexpr double kProportionTolerance = 1.5;

std::vector<double> numbers_in(const Value& setting) {
  std::vector<double> numbers;
  for (const std::string& word : formats::split_list(setting.text(), " =,;")) {
    if (const auto number = Value(word).if_number()) numbers.push_back(*number);
  }
  return numbers;
}

bool has_changed_by(const Difference& setting, double factor) {
  if (!setting.base.is_scalar() || !setting.candidate.is_scalar()) return false;
  const std::vector<double> before = numbers_in(setting.base);
  const std::vector<double> after = numbers_in(setting.candidate);
  for (std::size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
    const double change = std::max(before[i] / after[i], after[i] / before[i]);
    if (change > 1 && std::abs(std::log(change / factor)) < std::log(kProportionTolerance))
      return true;
  }
  return false;
}

}  // namespace

std::optional<std::string> find_early_end(const CaseResult& base, const CaseResult& candidate) {
  std::int64_t expected = 0;
  for (const RunResult& run : base.runs) {
    if (run.status == Status::ok && run.steps > 0 && (expected == 0 || run.steps < expected))
      expected = run.steps;
  }
  for (const RunResult& run : candidate.runs) {
    const double share = static_cast<double>(run.steps) / static_cast<double>(expected);
    if (!run.end_unconfirmed || expected == 0 || share >= kLeastShareOfSteps) continue;
    const auto explains = [&](const Difference& setting) {
      return has_changed_by(setting, 1 / share);
    };
    if (std::ranges::any_of(formats::differences(base.settings, candidate.settings), explains))
      continue;
    return fmt::format(
        "the run ended after {}, and the base took {}; if that is intended, set 'done_pattern' or "
        "make a new baseline",
        formats::counted(run.steps, "step"), expected);
  }
  return std::nullopt;
}

}  // namespace runbench::comparison
