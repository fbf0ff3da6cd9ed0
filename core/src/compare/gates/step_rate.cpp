#include "compare/gates/step_rate.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "measure/hardware.hpp"
#include "measure/metrics.hpp"
#include "measure/sources.hpp"
#include "measure/speed.hpp"

namespace runbench::comparison {
namespace {

/// Returns the numbers in a setting that decide the work of a step or of a record. In a command
/// line, the word before a number is that number's name.
std::map<std::string, double> sizes_of_step_in(std::string name, const Value& setting) {
  static const RE2 size(
      "(?i)batch|(\\b|_)[gm]?bsz?(\\b|_)|accum|seq|block|context|token|gpu|npu|device|node|proc|"
      "world|parallel|log|print");
  static const RE2 evaluation("(?i)eval|valid|(\\b|_)val(\\b|_)|test");
  std::map<std::string, double> sizes;
  if (!setting.is_scalar()) return sizes;
  for (const std::string& word : formats::split_list(setting.text(), " =,;")) {
    const std::optional<double> number = Value(word).if_number();
    if (number && RE2::PartialMatch(name, size) && !RE2::PartialMatch(name, evaluation))
      sizes[name] = *number;
    name = word;
  }
  return sizes;
}

bool has_other_size_of_step(const CaseResult& base, const CaseResult& candidate) {
  std::vector<Difference> changes = formats::differences(base.params, candidate.params);
  if (!base.settings.is_null() && !candidate.settings.is_null())
    std::ranges::move(formats::differences(base.settings, candidate.settings),
                      std::back_inserter(changes));
  const auto facts = measure::facts_of(candidate);
  for (const auto& [name, fact] : measure::facts_of(base)) {
    if (facts.contains(name)) changes.push_back({name, fact, facts.at(name)});
  }
  return std::ranges::any_of(changes, [](const Difference& change) {
    return sizes_of_step_in(change.name, change.base) !=
           sizes_of_step_in(change.name, change.candidate);
  });
}

/// On the same data, a larger batch gives fewer records in proportion.
bool divides_the_same_work_differently(const CaseResult& base, const CaseResult& candidate) {
  constexpr double kTolerance = 0.05;
  if (base.runs.empty() || candidate.runs.empty()) return false;
  const auto work_of_step = [](const CaseResult& side) {
    const std::optional<double> typical = value_of(side.metrics, measure::kThroughput);
    const auto sustained = value_of(side.metrics, measure::sustained_name(measure::kThroughput));
    return sustained.value_or(typical.value_or(NAN)) /
           value_of(side.metrics, measure::kStepRate).value_or(NAN);
  };
  const auto before = static_cast<double>(base.runs.front().steps);
  const auto after = static_cast<double>(candidate.runs.front().steps);
  const double expected = before * work_of_step(base) / work_of_step(candidate);
  return after < before * (1 - kTolerance) &&
         std::abs(after - expected) <= std::max(kTolerance * expected, 0.5);
}

/// The probe counts the samples of each step, whether or not the job prints its batch size.
bool has_other_samples_per_step(const CaseResult& base, const CaseResult& candidate) {
  constexpr double kTolerance = 0.05;
  const auto samples = [](const CaseResult& side) {
    return value_of(side.metrics, measure::probe_name(measure::kThroughput)).value_or(NAN) *
           value_of(side.metrics, measure::probe_name(measure::kStepTime)).value_or(NAN);
  };
  return std::abs(samples(candidate) / samples(base) - 1) > kTolerance;
}

bool is_judged_worse(const CaseComparison& judged, const std::string& metric) {
  return judged.metrics.contains(metric) && judged.metrics.at(metric).verdict == Verdict::worse;
}

}  // namespace

void add_gate_on_step_rate(const Pair& pair, std::vector<Gate>& gates) {
  using namespace measure;
  const Figures& before = pair.base->metrics;
  const Figures& after = pair.candidate->metrics;
  if (!value_of(before, kStepRate) || !value_of(after, kStepRate) ||
      std::ranges::count(gates, kStepRate, &Gate::metric) > 0 ||
      before.at(kStepRate).source != after.at(kStepRate).source ||
      value_of(before, kUncountedSteps) != value_of(after, kUncountedSteps) ||
      has_other_size_of_step(*pair.base, *pair.candidate) ||
      has_other_samples_per_step(*pair.base, *pair.candidate) ||
      divides_the_same_work_differently(*pair.base, *pair.candidate))
    return;
  for (const std::string& speed :
       {sustained_name(kThroughput), std::string(kThroughput), sustained_name(kStepTime)}) {
    const auto own = std::ranges::find(gates, speed, &Gate::metric);
    if (own == gates.end() || own->every_step || !own->suspended.empty()) continue;
    gates.insert(own + 1, *own)->metric = kStepRate;
    return;
  }
}

std::optional<std::string> explain_pause(const CaseResult& candidate,
                                         const CaseComparison& judged) {
  using namespace measure;
  const auto facts = facts_of(candidate);
  const auto field = facts.find(std::string(kFieldFact) + kStepTime);
  const bool rests_on_timestamps = value_of(candidate.metrics, kPauseShare) > 0 ||
                                   (field != facts.end() && field->second == kTimestamps);
  const auto is_worse_only_over_time = [&](const char* speed) {
    return is_judged_worse(judged, sustained_name(speed)) && !is_judged_worse(judged, speed);
  };
  if (!rests_on_timestamps ||
      !(is_worse_only_over_time(kThroughput) || is_worse_only_over_time(kStepTime)))
    return std::nullopt;
  return "the timestamps show a pause or a slow step; if the machine's clock was set forward "
         "instead, repeat the run";
}

std::optional<std::string> explain_step_rate(const CaseComparison& judged) {
  const auto is_worse = [&](const std::string& metric) { return is_judged_worse(judged, metric); };
  using namespace measure;
  if (!is_worse(kStepRate) || is_worse(kThroughput) || is_worse(sustained_name(kThroughput)) ||
      is_worse(sustained_name(kStepTime)))
    return std::nullopt;
  return fmt::format(
      "the records are further apart than the logged speed explains: either the job pauses "
      "between them, or it does more work between them; if it does more, as with a larger batch, "
      "add --margin {}=100%",
      kStepRate);
}

}  // namespace runbench::comparison
