#include "report/content/changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "compare/next_step.hpp"
#include "formats/units.hpp"
#include "measure/metrics.hpp"
#include "measure/speed.hpp"
#include "report/content/findings.hpp"
#include "report/content/wording.hpp"
#include "runbench/report.hpp"

namespace runbench::reports {
namespace {

bool was_judged(const MetricChange& change) { return change.verdict != Verdict::unchecked; }

/// Returns the largest change among the metrics that gave the case its verdict.
double size_of_change(const CaseComparison* compared) {
  double largest = 0;
  for (const auto& [name, change] : compared->metrics) {
    if (change.verdict == compared->verdict && change.verdict != Verdict::same)
      largest = std::fmax(largest, std::abs(change.change.value_or(0)));
  }
  return largest;
}

/// Puts each sustained speed after its metric, and names that have no gate of their own last.
Names in_gate_order(const Comparison& comparison, std::set<std::string> names) {
  Names ordered;
  for (const std::string& gated : comparison.gated) {
    for (const std::string& name : {gated, measure::sustained_name(gated)}) {
      if (names.erase(name) > 0) ordered.push_back(name);
    }
  }
  ordered.insert(ordered.end(), names.begin(), names.end());
  return ordered;
}

/// Returns the logarithm of the factor by which a step's time grew, if the metric is a step's
/// speed.
std::optional<double> step_slowdown(const std::string& name, const MetricChange& change) {
  const std::string speed = measure::sustained_source(name).value_or(name);
  const bool is_rate = speed.ends_with(measure::kThroughput) || name == measure::kStepRate;
  if (!change.change || (!is_rate && !speed.ends_with(measure::kStepTime))) return std::nullopt;
  return (is_rate ? -1 : 1) * std::log1p(*change.change);
}

/// Returns whether two speeds have one verdict, and changes that are within a quarter of each
/// other.
bool say_the_same(const CaseComparison& compared, const std::string& one,
                  const std::string& other) {
  const MetricChange& first = compared.metrics.at(one);
  const MetricChange& second = compared.metrics.at(other);
  const auto a = step_slowdown(one, first);
  const auto b = step_slowdown(other, second);
  return a && b && first.verdict == second.verdict && std::abs(*a - *b) <= std::abs(*a) / 4;
}

/// A margin that a user stated keeps its digits. One that was computed, as from a slack, needs few.
std::string margin_percent(double margin) {
  const double percent = margin * 100;
  const bool is_stated = std::abs(std::remainder(percent, 0.001)) < 1e-9;
  if (is_stated || percent >= 99) return fmt::format("{:.4g}%", percent);
  return fmt::format("{:.2g}%", percent);
}

std::string margins_text(const std::set<double>& margins) {
  const double widest = *margins.rbegin();
  if (margins.size() == 1) return margin_text(widest);
  return fmt::format("margins {} to {}", margin_percent(*margins.begin()), margin_percent(widest));
}

}  // namespace

std::vector<const CaseComparison*> cases_with(Verdict verdict, const Comparison& comparison) {
  std::vector<const CaseComparison*> cases;
  for (const CaseComparison& compared : comparison.cases) {
    if (compared.verdict == verdict) cases.push_back(&compared);
  }
  std::ranges::stable_sort(cases, std::greater(), size_of_change);
  return cases;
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

const MetricChange* change_of(const CaseComparison* compared, const std::string& metric) {
  if (compared == nullptr || !compared->metrics.contains(metric)) return nullptr;
  return &compared->metrics.at(metric);
}

MetricChange in_display_unit(MetricChange change) {
  const DisplayUnit unit =
      display_unit(change.unit, change.base.value_or(change.candidate.value_or(0)));
  change.unit = unit.name;
  if (change.base) *change.base *= unit.scale;
  if (change.candidate) *change.candidate *= unit.scale;
  return change;
}

Names compared_metrics(const Comparison& comparison) {
  std::set<std::string> found;
  for (const CaseComparison& compared : comparison.cases) {
    for (const auto& [name, change] : compared.metrics) found.insert(name);
  }
  return in_gate_order(comparison, std::move(found));
}

Names notable_metrics(const Comparison& comparison, const CaseComparison& compared) {
  const bool has_values = std::ranges::any_of(
      compared.metrics, [](const auto& entry) { return entry.second.candidate.has_value(); });
  const bool lacks_a_metric = compared.verdict == Verdict::unchecked ||
                              (has_values && compared.verdict == Verdict::missing);
  std::set<std::string> notable;
  for (const auto& [name, change] : compared.metrics) {
    if (change.verdict != Verdict::same && (was_judged(change) || lacks_a_metric))
      notable.insert(name);
  }
  Names distinct;
  for (const std::string& name : in_gate_order(comparison, std::move(notable))) {
    const auto repeats = [&](const std::string& shown) {
      return say_the_same(compared, shown, name);
    };
    if (std::ranges::none_of(distinct, repeats)) distinct.push_back(name);
  }
  return distinct;
}

std::string change_text(const MetricChange& change) {
  if (const auto& first = change.first_difference)
    return fmt::format("{} from step {}",
                       change.verdict == Verdict::unsure ? "may differ" : "differs", first->step);
  if (!change.change) return "";
  const bool has_moved = change.verdict == Verdict::worse || change.verdict == Verdict::better;
  if (has_moved && std::abs(*change.change) < 0.001) return signed_percent(*change.change);
  std::string estimate = percentage_points(*change.change) + '%';
  if (!change.interval) return estimate;
  return fmt::format("{} [{}, {}]", estimate, percentage_points(change.interval->front()),
                     percentage_points(change.interval->back()));
}

std::string margin_text(double margin) {
  return margin == 0 ? "exact" : "margin " + margin_percent(margin);
}

std::string basis_text(const MetricChange& change) {
  if (!change.interval) return margin_text(change.margin);
  return fmt::format("{}, {} vs {} runs", margin_text(change.margin), change.base_runs,
                     change.candidate_runs);
}

/// The values have all their digits, because two curves may differ only in the last one.
std::string step_text(const StepDifference& at) {
  return fmt::format("step {}: {} -> {} ({:+.3g}%)", at.step, at.base, at.candidate,
                     (at.candidate / at.base - 1) * 100);
}

std::string caveat_text(const MetricChange& change) {
  std::vector<std::string> clauses{change.note, finding_text(change)};
  if (change.large && change.verdict == Verdict::unsure)
    clauses.emplace_back("a change this large does not pass");
  if (const auto runs = change.runs_to_settle) {
    constexpr int kMost = comparison::kMostPracticalRuns;
    clauses.push_back(
        *runs <= kMost
            ? fmt::format("about {} runs on each side would settle it", *runs)
            : fmt::format("only a wider margin or over {} runs on each side would settle it",
                          kMost));
  }
  return join_nonempty(clauses, "; ");
}

Table findings_table() {
  using Kind = Column::Kind;
  return {.columns = {{"case", Kind::heading},
                      {"metric"},
                      {"base", Kind::number},
                      {.title = "new", .prefix = "-> "},
                      {"change"},
                      {"verdict"}},
          .layout = Table::Layout::aligned};
}

void add_findings(Table& table, const std::string& label, const CaseComparison& compared,
                  const Names& metrics, bool is_minor) {
  if (metrics.empty()) table.rows.push_back({{{label}, {}, {}, {}, {}, {}}, is_minor});
  for (const std::string& name : metrics) {
    const MetricChange change = in_display_unit(compared.metrics.at(name));
    Table::Row& row = table.rows.emplace_back(Table::Row{{{label}, {name}}, is_minor});
    row.cells.push_back({change.base ? formats::format_figure(*change.base) : "nothing"});
    row.cells.push_back({change.candidate ? with_unit(*change.candidate, change.unit) : "nothing"});
    row.cells.push_back({change_text(change)});
    if (const auto& first = change.first_difference)
      row.cells.back().notes = {"first at " + step_text(*first),
                                "worst at " + step_text(change.worst_difference.value_or(*first))};
    Cell& verdict = row.cells.emplace_back(Cell{.tone = tone_of(change.verdict)});
    if (was_judged(change))
      verdict.text = words_for(change.verdict) + " (" + basis_text(change) + ')';
    if (const std::string caveat = caveat_text(change); !caveat.empty()) verdict.notes = {caveat};
  }
}

}  // namespace runbench::reports

std::string runbench::what_was_judged(const Comparison& comparison) {
  using namespace reports;
  std::vector<std::string> listed;
  std::vector<std::string> without_noise;
  for (const std::string& name : compared_metrics(comparison)) {
    std::set<double> margins;
    bool lacks_noise = false;
    for (const CaseComparison& compared : comparison.cases) {
      const MetricChange* change = change_of(&compared, name);
      if (change == nullptr || !was_judged(*change)) continue;
      margins.insert(change->margin);
      lacks_noise |= !change->noise && change->reruns == 0 && !comparison.history_entries;
    }
    if (!margins.empty()) listed.push_back(fmt::format("{} ({})", name, margins_text(margins)));
    if (lacks_noise) without_noise.push_back(name);
  }
  if (listed.empty()) return "No metric was judged.";
  const char* against = comparison.history_entries ? " against the history's accepted level" : "";
  std::string note =
      fmt::format("These metrics were judged{}: ", against) + formats::join(listed, ", ") + '.';
  if (without_noise.empty()) return note;
  return fmt::format(
      "{} The noise is unknown, so the margin alone decided{}.", note,
      without_noise.size() == listed.size() ? "" : " for " + formats::join(without_noise, ", "));
}
