#include "compare/confirmation.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "compare/gates/verdicts.hpp"
#include "compare/levels/level_tracker.hpp"
#include "compare/shift.hpp"
#include "compare/statistics/common_effect.hpp"
#include "history/identity.hpp"
#include "runbench/plugin/parsing/units.hpp"

namespace runbench::comparison {
namespace {

/// This many typical cases stand for a shift, and take turns to run.
constexpr std::size_t kCasesOfShift = 4;
/// Reruns clear a suspect once they rule out a regression of this many margins.
constexpr double kMarginsToRuleOut = 2.25;
/// Earlier noise counts for at most this many degrees of freedom, since tonight's may differ.
constexpr double kMostEarlierDof = 10;

/// One metric of one case, or a shift of one metric, that more runs have to decide.
struct Question {
  std::string metric;
  std::vector<std::size_t> cases;  ///< Indices into `Comparison::cases`.
  bool is_shift = false;
};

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

const Figure& judged_figure(const Comparison& comparison, std::size_t index,
                            const std::string& metric) {
  return std::ranges::find(comparison.candidate->cases, comparison.cases[index].id, &CaseResult::id)
      ->metrics.at(metric);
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

/// The reruns of one question, as ratios to the base, and what they show. All distances are
/// logarithms, and are positive in the direction of the suspected regression.
class Evidence {
 public:
  Evidence(const Comparison& comparison, const Question& question, const MetricChange& change,
           std::size_t questions)
      : change_(change),
        is_shift_(question.is_shift),
        has_history_(comparison.history_entries.has_value()),
        is_timing_(is_timing(question.metric,
                             comparison.cases[question.cases[0]].metrics.at(question.metric).unit)),
        alpha_(kAlpha / 2 / kMostReruns / static_cast<double>(questions)),
        alpha_among_cases_(kAlpha / 2 / static_cast<double>(comparison.cases.size())) {
    const double own = change.own_change.value_or(change.change.value_or(0));
    const double first = has_own_change(change) ? own : change.change.value_or(0);
    const auto better = judged_figure(comparison, question.cases[0], question.metric).better;
    const bool rose = std::abs(first) > change.margin || !better
                          ? first > 0
                          : (better == Better::lower) == (change.base > 0);
    direction_ = rose ? 1 : -1;
    margin_ = std::abs(std::log1p(direction_ * std::min(change.margin, 0.99)));
    suspected_ = direction_ * std::log1p(first);
    common_ = direction_ * (std::log1p(change.change.value_or(0)) - std::log1p(own));
    if (comparison.history_entries.value_or(kFewestForFirmNoise) >= kFewestForFirmNoise)
      set_earlier_noise(comparison, question);
  }

  void add(std::optional<double> base, double candidate) {
    if (base) old_.push_back(*base);
    new_.push_back(candidate);
  }

  int count() const { return static_cast<int>(new_.size()); }

  double measured_change() const { return mean(new_) / (old_.empty() ? 1 : mean(old_)) - 1; }

  /// Returns nothing if more runs are needed. `none` means that the new code is as fast as the old,
  /// while it is unclear whether both are at the level.
  std::optional<Finding> finding(bool environment_changed) const {
    const std::optional<Noise> noise = run_noise();
    if (!noise || count() < fewest_reruns()) return std::nullopt;
    if (old_.empty()) return against_level(*noise, alpha_among_cases_);

    const double gap = distance(new_) - distance(old_);
    const double error = noise->sd * std::sqrt(2.0 / count());
    if (gap > margin_ && count() >= 2 && gap_without_largest() > margin_ * kSuspectShareOfMargin &&
        is_significant(gap, error, noise->dof, alpha_)) {
      // The old commit stands for the level only if it is not clearly better than the level.
      const bool old_is_better = -own_distance(old_) > margin_ + 3 * night_noise().value_or(0) &&
                                 own_distance(new_) <= margin_;
      return old_is_better && has_history_ ? Finding::fluke : Finding::confirmed;
    }
    // An old commit that is clearly slower than the new code was not built or run as it once was.
    if (-gap > margin_ && is_significant(-gap, error, noise->dof, alpha_))
      return against_level(*noise, alpha_among_cases_);
    if (!rules_out_suspicion(gap, error, noise->dof)) return std::nullopt;
    return without_a_gap(*noise, environment_changed);
  }

  /// Returns whether several pairs have failed to show the regression even in an uncorrected test.
  /// If no more can be done, they then count for more than the run that raised the suspicion.
  bool casts_doubt() const {
    constexpr std::size_t kFewestPairs = 4;
    const std::optional<Noise> noise = old_.size() >= kFewestPairs ? run_noise() : std::nullopt;
    return noise && !is_significant(distance(new_) - distance(old_),
                                    noise->sd * std::sqrt(2.0 / count()), noise->dof, kAlpha / 2);
  }

 private:
  static double mean(const std::vector<double>& values) {
    return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  }

  static bool is_significant(double distance, double error, double dof, double alpha) {
    return distance > t_quantile(alpha, dof) * error;
  }

  /// Most suspects are barely beyond the margin, and one rerun may clear those.
  int fewest_reruns() const {
    if (is_shift_) return static_cast<int>(kCasesOfShift);
    return suspected_ < 2 * margin_ ? 1 : 2;
  }

  void set_earlier_noise(const Comparison& comparison, const Question& question) {
    std::vector<double> variances;
    for (const std::size_t index : question.cases) {
      const MetricChange& change = comparison.cases[index].metrics.at(question.metric);
      if (change.noise) variances.push_back(*change.noise * *change.noise);
      dof_ += has_history_ ? kMostEarlierDof : change.base_runs + change.candidate_runs - 2;
    }
    dof_ = std::clamp(dof_, 1.0, kMostEarlierDof);
    if (!variances.empty()) earlier_ = std::sqrt(mean(variances));
  }

  double distance(const std::vector<double>& ratios) const {
    return direction_ * std::log(mean(ratios));
  }

  /// One wild run must not confirm a regression.
  double gap_without_largest() const {
    std::vector<double> gaps;
    for (std::size_t i = 0; i < new_.size(); ++i)
      gaps.push_back(direction_ * std::log(new_[i] / old_[i]));
    gaps.erase(std::ranges::max_element(gaps));
    return mean(gaps);
  }

  /// A slow night that all cases share is the shift's question, and not that of a single case.
  double own_distance(const std::vector<double>& ratios) const {
    return distance(ratios) - common_;
  }

  /// Returns the noise of a whole night, if a history shows it.
  std::optional<double> night_noise() const {
    return has_history_ && earlier_ ? change_.noise : std::nullopt;
  }

  std::optional<Noise> run_noise() const {
    const std::optional<Noise> measured = old_.empty() ? unpaired_noise(std::array{1.0}, new_)
                                          : is_shift_  ? paired_noise(old_, new_)
                                                       : unpaired_noise(old_, new_);
    if (earlier_.value_or(0) == 0) return measured;
    const Noise earlier{earlier_.value_or(0), dof_};
    return measured ? pooled(earlier, *measured) : earlier;
  }

  /// Of a large suspected change, the reruns need to rule out only half.
  bool rules_out_suspicion(double distance, double error, double dof) const {
    const double limit = std::max(kMarginsToRuleOut * margin_, suspected_ / 2);
    return distance <= margin_ + kRounding && distance + t_quantile(kAlpha, dof) * error < limit;
  }

  /// Judges the new runs alone. More runs do not average out what the whole night shares.
  std::optional<Finding> against_level(const Noise& noise, double alpha) const {
    const double of_runs = noise.sd * noise.sd / count();
    const double away = std::min(distance(new_), own_distance(new_));
    if (rules_out_suspicion(away, std::sqrt(of_runs), noise.dof)) return Finding::fluke;

    const double of_night = std::pow(night_noise().value_or(noise.sd), 2);
    const double of_a_run = std::pow(unpaired_noise(std::array{1.0}, new_).value_or(noise).sd, 2);
    const double shared = night_noise() ? std::max(0.0, of_night - (is_shift_ ? 0 : of_a_run)) : 0;
    const double error = std::sqrt(of_runs + shared + of_night / std::max(change_.base_runs, 1));
    const bool may_be_drift = is_shift_ && !has_history_ && change_.verdict != Verdict::worse;
    if (count() >= 2 && !may_be_drift && away > margin_ &&
        is_significant(away, error, noise.dof, alpha))
      return Finding::confirmed;
    return std::nullopt;
  }

  /// A level of a few nights may have been fast by chance. Every later night would then be slow.
  bool may_be_a_lucky_level(const Noise& noise) const {
    if (!has_history_ || (night_noise() && change_.base_runs >= int{kFewestNightsOfLevel}))
      return false;
    const double error = std::max(noise.sd, change_.noise.value_or(0)) *
                         std::sqrt(1.0 / std::max(change_.base_runs, 1) + 0.5 / count());
    return (own_distance(new_) + own_distance(old_)) / 2 < kClearOfNoise * error;
  }

  /// Decides what it means that the old commit and the new code are alike.
  std::optional<Finding> without_a_gap(const Noise& noise, bool environment_changed) const {
    const double away = std::min({distance(new_), own_distance(new_)});
    if (away <= margin_ + kRounding) return Finding::fluke;
    if ((own_distance(new_) + own_distance(old_)) / 2 <=
        std::max(margin_, kUnusualDeviations * night_noise().value_or(0)))
      return Finding::none;
    if (is_timing_ && !environment_changed)
      return may_be_a_lucky_level(noise) ? Finding::none : Finding::slow_night;
    if (against_level(noise, alpha_) == Finding::confirmed)
      return environment_changed ? Finding::environment : Finding::confirmed;
    return std::nullopt;
  }

  MetricChange change_;
  bool is_shift_;
  bool has_history_;
  bool is_timing_;
  double alpha_;  ///< It is one-sided, and shared among all questions and their reruns.
  double alpha_among_cases_;
  double direction_ = 1;
  double margin_ = 0;
  double suspected_ = 0;           ///< The distance that made it a suspect.
  double common_ = 0;              ///< The part of tonight's distance that all cases share.
  std::optional<double> earlier_;  ///< The noise of a run, as it was known before the reruns.
  double dof_ = 0;
  std::vector<double> old_;
  std::vector<double> new_;
};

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
