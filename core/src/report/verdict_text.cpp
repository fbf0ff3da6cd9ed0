#include "report/verdict_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "measure/speed.hpp"
#include "report/overview.hpp"
#include "report/phrases.hpp"
#include "runbench/plugin/detail/comparison_documents.hpp"

namespace runbench::reports {
namespace {

bool was_judged(const MetricChange& change) { return change.verdict != Verdict::unchecked; }

/// The largest change among the metrics that gave the case its verdict.
double size_of_change(const CaseComparison* judged) {
  double largest = 0;
  for (const auto& [name, change] : judged->metrics) {
    if (change.verdict == judged->verdict && change.verdict != Verdict::same)
      largest = std::fmax(largest, std::abs(change.change.value_or(0)));
  }
  return largest;
}

/// Rounding never leaves a "-0.0".
std::string percent_points(double fraction) {
  return fmt::format("{:+.1f}", std::round(fraction * 1000) / 10 + 0.0);
}

/// Puts each sustained speed after its metric, and names that have no gate of their own last.
std::vector<std::string> in_gate_order(const Comparison& comparison, std::set<std::string> names) {
  std::vector<std::string> ordered;
  for (const std::string& gated : comparison.gated) {
    for (const std::string& name : {gated, measure::sustained_name(gated)}) {
      if (names.erase(name) > 0) ordered.push_back(name);
    }
  }
  ordered.insert(ordered.end(), names.begin(), names.end());
  return ordered;
}

std::string margins_text(const std::set<double>& margins) {
  const double widest = *margins.rbegin();
  if (widest == 0) return "exact";
  if (margins.size() == 1) return fmt::format("margin {:.4g}%", widest * 100);
  return fmt::format("margins {:.4g}% to {:.4g}%", *margins.begin() * 100, widest * 100);
}

}  // namespace

std::vector<const CaseComparison*> by_urgency(const Comparison& comparison) {
  std::vector<const CaseComparison*> ordered;
  for (const VerdictGroup& group : kVerdictGroups) {
    const auto first = std::ssize(ordered);
    for (const CaseComparison& judged : comparison.cases) {
      if (judged.verdict == group.verdict) ordered.push_back(&judged);
    }
    std::ranges::stable_sort(ordered.begin() + first, ordered.end(), std::greater(),
                             size_of_change);
  }
  return ordered;
}

std::string words_for(Verdict verdict) {
  return formats::replaced(detail::name_of(verdict), "_", " ");
}

std::string words_for(Outcome outcome) {
  constexpr std::array kWords{"PASS", "REGRESSION", "UNSURE", "INCOMPLETE"};
  return kWords.at(static_cast<std::size_t>(outcome));
}

std::string verdict_counts(const Comparison& comparison) {
  std::vector<std::string> counts;
  for (const VerdictGroup& group : kVerdictGroups) {
    const auto cases =
        std::ranges::count(comparison.cases, group.verdict, &CaseComparison::verdict);
    if (cases == 0) continue;
    const std::string words = words_for(group.verdict);
    counts.push_back(group.verdict == Verdict::known_failure ? formats::counted(cases, words)
                                                             : fmt::format("{} {}", cases, words));
  }
  return counts.empty() ? "there is no case to judge" : formats::join(counts, ", ");
}

std::string signed_percent(double fraction) { return percent_points(fraction) + '%'; }

std::string interval_text(const MetricChange& change) {
  if (!change.interval) return "";
  return fmt::format("[{}, {}]", percent_points(change.interval->front()),
                     percent_points(change.interval->back()));
}

std::string change_text(const MetricChange& change) {
  if (!change.change) return "";
  const bool has_moved = change.verdict == Verdict::worse || change.verdict == Verdict::better;
  if (has_moved && std::abs(*change.change) < 0.001)
    return fmt::format("{:+.2g}%", *change.change * 100);
  return joined_unless_empty({signed_percent(*change.change), interval_text(change)}, " ");
}

std::string runs_text(const MetricChange& change) {
  return change.interval ? fmt::format("{} vs {} runs", change.base_runs, change.candidate_runs)
                         : "";
}

std::string basis_text(const MetricChange& change) {
  const bool is_exact = change.margin == 0 && change.first_difference;
  return joined_unless_empty(
      {is_exact ? "exact" : fmt::format("margin {:.4g}%", change.margin * 100), runs_text(change)},
      ", ");
}

/// In full, since two curves may part in their last digit.
std::string step_text(const StepDifference& at) {
  return fmt::format("step {}: {} -> {} ({:+.3g}%)", at.step, at.base, at.candidate,
                     (at.candidate / at.base - 1) * 100);
}

std::string caveat_text(const MetricChange& change) {
  const std::string remedy =
      change.runs_to_settle
          ? fmt::format("about {} runs a side would settle it", *change.runs_to_settle)
          : "";
  const bool is_large = change.large && change.verdict == Verdict::unsure;
  return joined_unless_empty(
      {change.note, is_large ? "a change this large does not pass" : "", remedy}, "; ");
}

MetricChange in_handy_unit(MetricChange change) {
  const HandyUnit unit =
      handy_unit(change.unit, change.base.value_or(change.candidate.value_or(0)));
  change.unit = unit.name;
  if (change.base) *change.base *= unit.scale;
  if (change.candidate) *change.candidate *= unit.scale;
  return change;
}

std::vector<std::string> compared_metrics(const Comparison& comparison) {
  std::set<std::string> found;
  for (const CaseComparison& judged : comparison.cases) {
    for (const auto& [name, change] : judged.metrics) found.insert(name);
  }
  return in_gate_order(comparison, std::move(found));
}

std::vector<std::string> notable_metrics(const Comparison& comparison,
                                         const CaseComparison& judged) {
  const bool has_values = std::ranges::any_of(
      judged.metrics, [](const auto& entry) { return entry.second.candidate.has_value(); });
  const bool falls_short =
      judged.verdict == Verdict::unchecked || (has_values && judged.verdict == Verdict::missing);
  std::set<std::string> notable;
  for (const auto& [name, change] : judged.metrics) {
    if (change.verdict != Verdict::same && (was_judged(change) || falls_short))
      notable.insert(name);
  }
  return in_gate_order(comparison, std::move(notable));
}

std::string side_text(const Value& value) { return value.is_null() ? "(none)" : text_of(value); }

std::string OtherChange::text() const {
  constexpr std::size_t kLongestValue = 42;
  return fmt::format("{}: {} -> {}{}", difference.name,
                     formats::shortened(side_text(difference.base), kLongestValue),
                     formats::shortened(side_text(difference.candidate), kLongestValue),
                     cases > 0 ? " (" + formats::counted(cases, "case") + ')' : "");
}

std::array<std::vector<OtherChange>, 3> other_changes(const Comparison& comparison) {
  std::map<std::string, OtherChange> arguments;
  for (const CaseComparison& judged : comparison.cases) {
    for (const Difference& each : judged.differences) {
      const std::string key = each.name + '\n' + each.base.quoted() + each.candidate.quoted();
      ++arguments.try_emplace(key, OtherChange{each}).first->second.cases;
    }
  }
  std::array<std::vector<OtherChange>, 3> groups;
  for (const auto& [key, change] : arguments) groups[0].push_back(change);
  for (const Difference& difference : comparison.differences) {
    const bool is_bulk = difference.name.starts_with("python.packages.") ||
                         difference.name.starts_with("environment.");
    groups.at(is_bulk ? 2 : 1).push_back({difference});
  }
  return groups;
}

std::vector<std::string> other_change_lines(const Comparison& comparison) {
  std::vector<std::string> all;
  for (const std::vector<OtherChange>& group : other_changes(comparison)) {
    std::vector<std::string> lines;
    for (const OtherChange& change : group) lines.push_back(change.text());
    std::ranges::move(at_most(12, std::move(lines)), std::back_inserter(all));
  }
  return all;
}

}  // namespace runbench::reports

std::string runbench::what_was_judged(const Comparison& comparison) {
  using namespace reports;
  std::vector<std::string> listed;
  std::vector<std::string> without_noise;
  for (const std::string& name : compared_metrics(comparison)) {
    std::set<double> margins;
    bool lacks_noise = false;
    for (const CaseComparison& judged : comparison.cases) {
      const auto found = judged.metrics.find(name);
      if (found == judged.metrics.end() || !was_judged(found->second)) continue;
      margins.insert(found->second.margin);
      lacks_noise |= !found->second.noise;
    }
    if (!margins.empty()) listed.push_back(fmt::format("{} ({})", name, margins_text(margins)));
    if (lacks_noise) without_noise.push_back(name);
  }
  if (listed.empty()) return "No metric was judged.";
  std::string note = "Judged: " + formats::join(listed, ", ") + '.';
  if (without_noise.empty()) return note;
  return fmt::format(
      "{} The noise is unknown, so the margin alone decided{}.", note,
      without_noise.size() == listed.size() ? "" : " for " + formats::join(without_noise, ", "));
}
