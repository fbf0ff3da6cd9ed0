#include "compare/gates/early_end.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/text.hpp"
#include "formats/tree.hpp"

namespace runbench::comparison {
namespace {

/// A job that trains for a fixed time takes a few more or fewer steps from run to run.
constexpr double kLeastShareOfSteps = 0.9;
/// Steps that are not logged, such as those of the warm-up, make the proportion inexact.
constexpr double kProportionTolerance = 1.5;

/// A job takes fewer steps if a setting with one of these words in its name falls.
constexpr std::array kAmountsOfWork{"step", "iter", "epoch", "sample", "token", "limit", "batches"};
/// A job also takes or logs fewer steps if one of these rises.
constexpr std::array kWorkPerStep{"batch", "bs",   "accum", "seq",      "gpu",   "npu", "device",
                                  "node",  "proc", "world", "interval", "every", "log", "freq"};

/// Returns whether the setting changed the number of steps by `share`. In a setting that holds a
/// command line, the word before a number is that number's name.
bool explains(const Difference& setting, double share) {
  if (!setting.base.is_scalar() || !setting.candidate.is_scalar()) return false;
  const auto before = formats::split_list(setting.base.text(), " =,;");
  const auto after = formats::split_list(setting.candidate.text(), " =,;");
  for (std::size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
    const double change =
        Value(after[i]).if_number().value_or(NAN) / Value(before[i]).if_number().value_or(NAN);
    const std::string name = formats::lower_case(i == 0 ? setting.name : after[i - 1]);
    const auto is_in_name = [&](const char* word) { return name.find(word) != std::string::npos; };
    const bool is_relevant = (change < 1 && std::ranges::any_of(kAmountsOfWork, is_in_name)) ||
                             (change > 1 && std::ranges::any_of(kWorkPerStep, is_in_name));
    const double mismatch = std::abs(std::log(std::min(change, 1 / change) / share));
    if (is_relevant && mismatch < std::log(kProportionTolerance)) return true;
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
    if (std::ranges::any_of(formats::differences(base.settings, candidate.settings),
                            [&](const Difference& setting) { return explains(setting, share); }))
      continue;
    return fmt::format(
        "the job exited with 0 after {}, but the base took {}; if that is intended, set "
        "'done_pattern' or make a new baseline",
        formats::counted(run.steps, "step"), expected);
  }
  return std::nullopt;
}

}  // namespace runbench::comparison
