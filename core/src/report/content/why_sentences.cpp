#include "report/content/why_sentences.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "report/content/changes.hpp"
#include "report/content/wording.hpp"

namespace runbench::reports {
namespace {

constexpr std::size_t kWidestName = 90;

/// Returns, for example, "the hardware differs (V100 -> A100)".
std::string hardware_text(const StepAnalysis& analysis) {
  std::vector<std::string> clauses;
  for (const Difference& each : analysis.differences) {
    if (!is_hardware(each)) continue;
    clauses.push_back(fmt::format("the {} differs ({} -> {})",
                                  each.name == "device" ? "hardware" : "number of ranks",
                                  each.base.text(), each.candidate.text()));
  }
  return formats::join(clauses, ", and ");
}

std::string item_text(const StepCause::Item& item, const TimeFormat& ms) {
  std::string text = formats::shortened(item.label, kWidestName);
  if (!item.launched_by.empty())
    text += ", launched by " + formats::shortened(item.launched_by, kWidestName);
  text += " (" + ms.change(item.candidate - item.base).text + " ms";
  if (std::abs(item.candidate_calls - item.base_calls) >= 0.5)
    text += fmt::format(", from {} to {} calls a step", calls_text(item.base_calls),
                        calls_text(item.candidate_calls));
  return text + ')';
}

std::string change_clause(const StepCause& cause, const TimeFormat& ms) {
  std::string text = fmt::format("{} {} from {} to {} ms a step", part_name(cause.category),
                                 cause.candidate > cause.base ? "grew" : "fell",
                                 ms.text(cause.base), ms.text(cause.candidate));
  text.front() = static_cast<char>(std::toupper(text.front()));
  return text;
}

std::string cause_sentence(const StepCause& cause, const TimeFormat& ms) {
  const double growth = cause.candidate - cause.base;
  const std::string text = change_clause(cause, ms);
  if (cause.items.empty() || cause.category == StepCategory::data) return text + '.';
  const StepCause::Item& first = cause.items.front();
  const double share = (first.candidate - first.base) / growth;
  if (share <= 0) return text + '.';
  return fmt::format("{}{} {}.", text, share > 0.5 ? ", mostly in" : ". The largest part is",
                     item_text(first, ms));
}

/// If the step time is the same although one part changed, this names the part that made up for it.
std::string offset_text(const StepAnalysis& analysis) {
  if (!analysis.base || analysis.causes.size() != 1) return "";
  const double growth = analysis.causes[0].candidate - analysis.causes[0].base;
  const auto change = [&](StepCategory it) {
    return analysis.candidate.categories[it] - analysis.base->categories[it];
  };
  const StepCategory other =
      std::ranges::min(kStepCategories, {}, [&](StepCategory it) { return change(it) / growth; });
  if (change(other) / growth > -0.25) return "";
  return fmt::format("The largest change the other way is in {} ({} ms).", part_name(other),
                     TimeFormat(analysis).change(change(other)).text);
}

std::string waiting_text(const StepProfile& profile) {
  if (!profile.waited_for) return "";
  if (profile.world_size > std::ssize(profile.ranks))
    return fmt::format(
        "Only {} of the {} ranks have a trace, and of those the others wait for rank {}.",
        profile.ranks.size(), profile.world_size.value_or(0), *profile.waited_for);
  return fmt::format("The other ranks wait for rank {}.", *profile.waited_for);
}

/// Names the largest category of one side.
std::string largest_text(const StepAnalysis& analysis) {
  const StepProfile& profile = analysis.candidate;
  const StepCategory largest = std::ranges::max(
      kStepCategories, {}, [&](StepCategory it) { return profile.categories[it]; });
  return join_nonempty({fmt::format("The largest part is {}, with {} ms.", part_name(largest),
                                    TimeFormat(analysis).text(profile.categories[largest])),
                        waiting_text(profile)},
                       " ");
}

/// Returns whether the part moved the way that the verdict says. For `same`, every part does.
bool fits_verdict(const StepCause& cause, const StepAnalysis& analysis) {
  return analysis.verdict == StepVerdict::same ||
         (cause.candidate > cause.base) == (analysis.verdict == StepVerdict::slower);
}

/// Names the causes that fit the verdict.
std::string causes_text(const StepAnalysis& analysis) {
  const TimeFormat ms(analysis);
  std::vector<std::string> sentences;
  for (const StepCause& cause : leading_causes_first(analysis)) {
    if (fits_verdict(cause, analysis)) sentences.push_back(cause_sentence(cause, ms));
  }
  return formats::join(sentences, " ");
}

/// Says what the traces could have shown.
std::string resolution_text(const StepAnalysis& analysis, const StepProfile& base) {
  if (!analysis.detectable_change || base.step_time <= 0) return "";
  return fmt::format(
      "With {} and this much noise, a change without a clear cause would show only above {} ms "
      "({:.0f}%).",
      formats::counted(std::min(base.steps.size(), analysis.candidate.steps.size()), "step"),
      TimeFormat(analysis).text(*analysis.detectable_change),
      100 * *analysis.detectable_change / base.step_time);
}

/// Says what is known about the host, for a change that no part of the step explains.
std::string host_text(const StepAnalysis& analysis, const StepProfile& base) {
  const StepProfile& now = analysis.candidate;
  const char* run = now.step_time > base.step_time ? "new" : "base";
  if (!base.cpu_wait || !now.cpu_wait)
    return fmt::format("A busier or slower host during the {} run would look the same.", run);
  const double added_wait = *now.cpu_wait - *base.cpu_wait;
  if (added_wait / (now.step_time - base.step_time) < 0.5)
    return fmt::format(
        "Waiting for a free CPU does not explain it, but a slower CPU during the {} run would look "
        "the same.",
        run);
  return fmt::format(
      "The host was busier during the {} run, in which each step waited {} ms longer for a free "
      "CPU.",
      run, TimeFormat(analysis).text(std::abs(added_wait)));
}

/// Says so if the causes account for less than half of a change of the step time.
std::string unexplained_text(const StepAnalysis& analysis, const StepProfile& base) {
  const double change = analysis.candidate.step_time - base.step_time;
  double explained = 0;
  for (const StepCause& cause : analysis.causes) {
    if (fits_verdict(cause, analysis)) explained += std::abs(cause.candidate - cause.base);
  }
  const std::string alike =
      fmt::format("All operators {} by about the same factor.", change > 0 ? "grew" : "fell");
  // The measured runs have already ruled out the host.
  if (analysis.measured) {
    if (explained > 0) return "";
    return analysis.is_uniform ? alike
                               : "No part of the step stands out of the noise, so the traces do "
                                 "not explain the measured change.";
  }
  if (explained >= std::abs(change) / 2) return "";
  return fmt::format("{} {}",
                     analysis.is_uniform ? alike
                                         : fmt::format("No part stands out as the cause of {}.",
                                                       explained > 0 ? "the rest" : "the change"),
                     host_text(analysis, base));
}

/// Says what the verdict `same` means here.
std::string sameness_text(const StepAnalysis& analysis, const StepProfile& base) {
  if (analysis.measured)
    return "The measured runs do not show that B is slower by more than the margin.";
  if (analysis.is_unclear)
    return join_nonempty({"The traces cannot tell whether the program changed the step time.",
                          analysis.causes.empty() ? host_text(analysis, base) : ""},
                         " ");
  return analysis.causes.empty() ? "No part of the step changed by more than its noise."
                                 : "The step time is within its noise, but the work in it differs.";
}

std::string comparison_text(const StepAnalysis& analysis, const StepProfile& base) {
  const std::string waiting = waiting_text(analysis.candidate);
  if (analysis.verdict != StepVerdict::same)
    return join_nonempty({waiting, causes_text(analysis), unexplained_text(analysis, base)}, " ");
  return join_nonempty(
      {waiting, sameness_text(analysis, base), causes_text(analysis), offset_text(analysis),
       analysis.measured ? "" : resolution_text(analysis, base)},
      " ");
}

}  // namespace

TimeFormat::TimeFormat(const StepAnalysis& analysis) {
  const double step_time =
      std::max(analysis.candidate.step_time, judged_step_times(analysis).second);
  decimals_ = step_time >= 20 ? 1 : step_time >= 2 ? 2 : 3;
}

std::string TimeFormat::text(double time) const { return fmt::format("{:.{}f}", time, decimals_); }

Cell TimeFormat::change(double time, bool stands_out) const {
  const Tone tone = time > 0 ? Tone::bad : Tone::good;
  const std::string size = text(std::abs(time));
  const char* sign = time < 0 ? "-" : "+";
  return {size == text(0) ? size : sign + size, time, stands_out ? tone : Tone::neutral};
}

std::string part_name(StepCategory category) {
  constexpr std::array kNames{"data wait", "compute", "communication", "memory copies",
                              "other host time"};
  return kNames.at(static_cast<std::size_t>(category));
}

std::string calls_text(double calls) { return fmt::format("{:g}", std::round(calls * 10) / 10); }

bool is_hardware(const Difference& difference) {
  return difference.name == "device" || difference.name == "ranks";
}

std::vector<StepCause> leading_causes_first(const StepAnalysis& analysis) {
  std::vector<StepCause> causes = analysis.causes;
  if (analysis.verdict == StepVerdict::faster) std::ranges::reverse(causes);
  return causes;
}

std::pair<double, double> judged_step_times(const StepAnalysis& analysis) {
  if (analysis.measured) return {analysis.measured->base, analysis.measured->candidate};
  return {analysis.base ? analysis.base->step_time : 0, analysis.candidate.step_time};
}

std::string summary_of(const StepAnalysis& analysis) {
  const TimeFormat ms(analysis);
  const auto [before, after] = judged_step_times(analysis);
  if (!analysis.base)
    return fmt::format("a step takes {} ms (the mean of {})", ms.text(after),
                       formats::counted(analysis.candidate.steps.size(), "step"));
  std::string text = fmt::format("a step went from {} to {} ms", ms.text(before), ms.text(after));
  if (before > 0) text += " (" + percentage_points(after / before - 1) + "%)";
  if (analysis.measured)
    text = after > 0 ? text + " in the measured runs" : "this is the verdict of the measured runs";
  return join_nonempty({hardware_text(analysis), text}, "; ");
}

std::string finding_text(const StepAnalysis& analysis) {
  if (analysis.candidate.steps.empty()) return formats::join(analysis.notes, " ");
  return analysis.base ? comparison_text(analysis, *analysis.base) : largest_text(analysis);
}

std::string profile_text(const StepAnalysis& analysis) {
  std::string text =
      analysis.verdict == StepVerdict::slower ? finding_text(analysis) : causes_text(analysis);
  if (text.empty()) return text;
  text.front() = static_cast<char>(std::tolower(text.front()));
  return "In the profiled runs, " + text;
}

}  // namespace runbench::reports
