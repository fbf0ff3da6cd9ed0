#include "compare/confirmation.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "compare/gates/verdicts.hpp"
#include "compare/levels/level_tracker.hpp"
#include "compare/rerun_evidence.hpp"
#include "compare/shift.hpp"
#include "compare/statistics/common_effect.hpp"
#include "history/identity.hpp"
#include "runbench/plugin/parsing/units.hpp"

namespace runbench::comparison {
namespace {

double own_size(const MetricChange& change) {
  return std::abs(change.own_change.value_or(change.change.value_or(0)));
}

/// Runs can be compared with the base by their ratio only if the sign has not changed.
bool can_be_rerun(const MetricChange& change) {
  return change.finding == Finding::suspect && std::isfinite(change.change.value_or(NAN)) &&
         change.change > -1;
}

std::vector<Question> questions_of(const Comparison& comparison) {
  std::map<std::string, std::vector<std::size_t>> in_shift;
  std::vector<Question> single;
  for (std::size_t i = 0; i < comparison.cases.size(); ++i) {
    const CaseComparison& judged = comparison.cases[i];
    if (judged.verdict != Verdict::worse && judged.verdict != Verdict::unsure) continue;
    for (const auto& [metric, change] : judged.metrics) {
      if (!can_be_rerun(change)) continue;
      if (change.in_shift) in_shift[metric].push_back(i);
      if (!change.in_shift) single.push_back({metric, {i}});
    }
  }
  const auto size_of = [&](const std::string& metric, std::size_t index) {
    return own_size(comparison.cases[index].metrics.at(metric));
  };
  std::vector<Question> all;
  for (auto& entry : in_shift) {
    std::vector<std::size_t>& cases = entry.second;
    std::ranges::stable_sort(cases, {}, [&](std::size_t i) { return size_of(entry.first, i); });
    cases.resize(std::min(cases.size(), kCasesOfShift));
    all.push_back({entry.first, cases, true});
  }
  std::ranges::stable_sort(single, std::greater(), [&](const Question& question) {
    return size_of(question.metric, question.cases.front());
  });
  all.insert(all.end(), single.begin(), single.end());
  return all;
}

/// Returns the run's value in the unit and by the summary of the figure that was judged, or NaN.
double value_like(const Figure& judged, const RunResult& run, const std::string& metric) {
  const auto found = run.metrics.find(metric);
  if (found == run.metrics.end()) return NAN;
  const Figure& figure = found->second;
  const bool needs_median = judged.summary == Summary::median && figure.median;
  const double value = (needs_median ? figure.median : figure.value).value_or(NAN);
  if (figure.unit == judged.unit) return value;
  const auto converted = scan::convert({value}, figure.unit, judged.unit);
  return converted ? converted->value : NAN;
}

/// Gives the change the verdict that follows from a finding, or from reruns that stayed undecided.
void apply_finding(std::optional<Finding> finding, MetricChange& change) {
  const bool was_confirmed_earlier = change.since && change.verdict == Verdict::worse;
  if (was_confirmed_earlier && finding != Finding::fluke) finding = Finding::confirmed;
  change.finding = finding.value_or(Finding::suspect);
  change.runs_to_settle.reset();
  switch (change.finding) {
    case Finding::confirmed:
    case Finding::environment: change.verdict = Verdict::worse; break;
    case Finding::suspect:
      if (!change.large) change.verdict = Verdict::unsure;
      break;
    case Finding::slow_night:
      change.verdict = Verdict::unsure;
      if (change.since)
        change.verdict =
            ++change.since->slow_nights >= kNightsToConfirm ? Verdict::worse : Verdict::same;
      break;
    case Finding::none:
    case Finding::fluke: change.verdict = Verdict::same; change.since.reset();
  }
  change.large &= change.verdict != Verdict::same;
}

/// A confirmed shift also explains the suspects that differ from it only by their noise, and those
/// whose reruns show less than half of what set them apart.
bool is_explained_by(const MetricChange& shift, const MetricChange& change) {
  if (shift.verdict != Verdict::worse || shift.finding == Finding::suspect) return false;
  if (!change.rerun_change)
    return change.finding == Finding::suspect && !has_clear_own_change(change);
  return std::abs(*change.rerun_change) <
             std::abs(shift.rerun_change.value_or(0)) + own_size(change) / 2 &&
         change.finding != Finding::environment && change.verdict != Verdict::same;
}

/// Decides one question after another, so that a lack of time leaves only the least urgent open.
class Confirmer {
 public:
  Confirmer(Comparison& comparison, const RerunConditions& conditions, const RerunCallback& rerun)
      : comparison_(comparison), conditions_(conditions), rerun_(rerun) {}

  bool run() {
    const std::vector<Question> questions = questions_of(comparison_);
    if (questions.empty()) return true;
    for (const Question& question : questions) {
      MetricChange& change = question.is_shift
                                 ? comparison_.shifts.at(question.metric)
                                 : comparison_.cases[question.cases[0]].metrics.at(question.metric);
      if (change.in_shift) continue;
      if (!decide(question, Evidence(comparison_, question, change, questions.size()), change))
        infer_in_small_suite(question.metric, questions, change);
      if (comparison_.shifts.contains(question.metric)) pass_on_verdict(question.metric);
    }
    update_verdicts(comparison_);

    Confirmation& confirmation =
        comparison_.confirmation ? *comparison_.confirmation : comparison_.confirmation.emplace();
    confirmation.method =
        conditions_.has_old_code ? Confirmation::Method::pairs : Confirmation::Method::reruns;
    for (const auto& [index, done] : runs_)
      confirmation.runs += static_cast<int>(done.size()) * (conditions_.has_old_code ? 2 : 1);
    return unavailable_.empty();
  }

 private:
  /// Returns the case's rerun with that number, which another metric may already have asked for.
  const Rerun* rerun_of(std::size_t index, std::size_t number) {
    std::vector<Rerun>& done = runs_[index];
    if (number < done.size()) return &done[number];
    if (unavailable_.contains(index)) return nullptr;
    const CaseComparison& judged = comparison_.cases[index];
    if (std::optional<Rerun> next = rerun_({judged.id, judged.base_id}))
      return &done.emplace_back(*std::move(next));
    unavailable_.insert(index);
    return nullptr;
  }

  /// Returns false if the run could not be done, or if it lacks the metric.
  bool add_rerun(const Question& question, Evidence& evidence) {
    const auto count = static_cast<std::size_t>(evidence.count());
    const std::size_t index = question.cases[count % question.cases.size()];
    const Rerun* rerun = rerun_of(index, count / question.cases.size());
    if (rerun == nullptr) return false;
    const auto ratio_of = [&](const RunResult& run) {
      return value_like(judged_figure(comparison_, index, question.metric), run, question.metric) /
             comparison_.cases[index].metrics.at(question.metric).base.value_or(NAN);
    };
    const auto is_usable = [](double ratio) { return std::isfinite(ratio) && ratio > 0; };
    const double candidate = ratio_of(rerun->candidate);
    const auto base = rerun->base ? std::optional(ratio_of(*rerun->base)) : std::nullopt;
    if (!is_usable(candidate) || !is_usable(base.value_or(1))) return false;
    evidence.add(base, candidate);
    return true;
  }

  /// Returns false if the runs could not be done. The verdict is then unchanged.
  bool decide(const Question& question, Evidence evidence, MetricChange& change) {
    const int most = question.is_shift && question.cases.size() > 1 ? 2 * kMostReruns : kMostReruns;
    std::optional<Finding> finding;
    while (!finding && evidence.count() < most) {
      if (!add_rerun(question, evidence)) {
        if (!evidence.casts_doubt()) return false;
        break;
      }
      change.reruns = evidence.count();
      change.rerun_change = evidence.measured_change();
      finding = evidence.finding(conditions_.environment_changed);
    }
    conclude(finding, change);
    return true;
  }

  void conclude(std::optional<Finding> finding, MetricChange& change) {
    // Pairs found the code of a slow night to be good, so a regression in the code is tonight's.
    if (std::optional<Onset>& since = change.since; finding == Finding::confirmed &&
                                                    conditions_.has_old_code && since &&
                                                    since->slow_nights > 0) {
      const HistoryEntry tonight = history::new_entry(*comparison_.candidate);
      since = {tonight.time, tonight.commit, since->good_time, since->good_commit, 1};
    }
    apply_finding(finding, change);
  }

  /// A suite with too few cases for a common effect can still move as a whole, and the time then
  /// suffices for only some of its cases. If those agree, they stand for a case that moved as far.
  void infer_in_small_suite(const std::string& metric, const std::vector<Question>& questions,
                            MetricChange& change) {
    const auto cases = std::ssize(comparison_.cases);
    if (cases >= std::ptrdiff_t{kFewestForCommonEffect} || !is_timing(metric, change.unit) ||
        std::ranges::count(questions, metric, &Question::metric) != cases ||
        own_size(change) < kMarginsToRuleOut * change.margin)
      return;
    const double tolerance = std::max(change.margin, own_size(change) / 4);
    const auto agree = [&](std::optional<double> own, std::optional<double> other) {
      return other && (!own || std::abs(*own - *other) <= tolerance);
    };
    std::multiset<Finding> findings;
    for (const CaseComparison& judged : comparison_.cases) {
      const MetricChange& other = judged.metrics.at(metric);
      if (other.finding != Finding::suspect && agree(change.change, other.change) &&
          agree(change.rerun_change, other.rerun_change))
        findings.insert(other.finding);
    }
    if (findings.size() < 2 || *findings.begin() != *findings.rbegin()) return;
    conclude(*findings.begin(), change);
    change.reruns = 0;
    change.rerun_change.reset();
    change.note = "the whole suite moved alike, so the reruns of other cases stand for this one";
  }

  void pass_on_verdict(const std::string& metric) {
    const MetricChange& shift = comparison_.shifts.at(metric);
    for (CaseComparison& judged : comparison_.cases) {
      const auto found = judged.metrics.find(metric);
      if (found == judged.metrics.end()) continue;
      MetricChange& change = found->second;
      if (change.in_shift || is_explained_by(shift, change)) join_shift(change, shift);
    }
  }

  Comparison& comparison_;
  const RerunConditions& conditions_;
  const RerunCallback& rerun_;
  std::map<std::size_t, std::vector<Rerun>> runs_;  ///< By case.
  std::set<std::size_t> unavailable_;               ///< The cases that cannot run again.
};

}  // namespace

std::vector<Suspect> find_suspects(const Comparison& comparison) {
  std::vector<Suspect> suspects;
  std::set<std::size_t> seen;
  for (const Question& question : questions_of(comparison)) {
    for (const std::size_t index : question.cases) {
      if (seen.insert(index).second)
        suspects.push_back({comparison.cases[index].id, comparison.cases[index].base_id});
    }
  }
  return suspects;
}

bool confirm(Comparison& comparison, const RerunConditions& conditions,
             const RerunCallback& rerun) {
  return Confirmer(comparison, conditions, rerun).run();
}

}  // namespace runbench::comparison
