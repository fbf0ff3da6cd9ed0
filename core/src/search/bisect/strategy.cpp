#include "search/bisect/strategy.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "measure/speed.hpp"

namespace runbench::search {
namespace {

double size_of_regression(const MetricChange& change) {
  const auto& step = change.worst_difference;
  const double size =
      std::abs(step ? step->candidate / step->base - 1 : change.change.value_or(HUGE_VAL));
  return std::isnan(size) ? HUGE_VAL : size;
}

bool rules_out(const MetricChange& change, double size) {
  if (!change.interval) return false;
  const double low = change.interval->front();
  const double high = change.interval->back();
  return low <= 0 && high >= 0 && std::max(-low, high) < size / 2;
}

/// Returns whether the case got its verdict from its metrics, and not from a failure or a gap.
bool was_measured(Verdict verdict) {
  return verdict == Verdict::better || verdict == Verdict::same || verdict == Verdict::worse ||
         verdict == Verdict::unsure;
}

/// The search stops at this many `unsure` commits. Each takes the maximum number of runs, and its
/// neighbours would be no clearer.
constexpr int kMostUnsure = 3;

}  // namespace

bool only_repeats_its_metric(const CaseComparison& judged, const std::string& name) {
  const auto source = judged.metrics.find(measure::sustained_source(name).value_or(""));
  return source != judged.metrics.end() && source->second.verdict == Verdict::worse;
}

std::optional<BisectTarget> clearest_target(const Comparison& ends,
                                            const std::vector<Gate>& gates) {
  constexpr double kLeastNoise = 1e-12;
  std::optional<BisectTarget> clearest;
  double best = -1;
  for (const CaseComparison& judged : ends.cases) {
    for (const auto& [name, change] : judged.metrics) {
      if (judged.verdict != Verdict::worse || only_repeats_its_metric(judged, name)) continue;
      const auto own = std::ranges::find(gates, name, &Gate::metric);
      Gate gate = own != gates.end() ? *own : Gate{.metric = name};
      const double size = size_of_regression(change);
      const double signal_to_noise = size / std::max(change.noise.value_or(0), kLeastNoise);
      if (change.verdict != Verdict::worse || signal_to_noise <= best) continue;
      best = signal_to_noise;
      gate.margin = std::min(change.margin, size / 2);
      if (!gate.every_step) gate.slack = 0;
      clearest = {judged.id, std::move(gate), size};
    }
  }
  return clearest;
}

MetricChange judge_target(const CaseComparison& judged, const BisectTarget& target) {
  const auto found = judged.metrics.find(target.gate.metric);
  MetricChange change = found == judged.metrics.end() ? MetricChange() : found->second;
  if (!was_measured(judged.verdict) || !was_measured(change.verdict)) {
    change.verdict = Verdict::unchecked;
    if (judged.failure) change.note = "its run failed: " + judged.failure->message;
    if (change.note.empty()) change.note = "it has no such case or metric";
  } else if (change.verdict == Verdict::better ||
             (change.verdict == Verdict::unsure && rules_out(change, target.size))) {
    change.verdict = Verdict::same;
    change.runs_to_settle.reset();
  }
  return change;
}

InterleavedTestRules rules_for(const BisectTarget& target, const comparison::Rounds& rounds) {
  return {
      .gates = {target.gate}, .rounds = rounds, .needs_more = [=](const CaseComparison& judged) {
        return judge_target(judged, target).verdict == Verdict::unsure;
      }};
}

/// Takes the middle of the widest untested gap, so that it does not try each of many consecutive
/// broken commits.
std::optional<std::size_t> CommitBracket::next() const {
  std::size_t from = last_good_;
  std::size_t widest = 1;
  std::optional<std::size_t> middle;
  const auto end_gap_at = [&](std::size_t to) {
    if (to - from > widest) {
      widest = to - from;
      middle = from + widest / 2;
    }
    from = to;
  };
  int unsure = 0;
  for (const auto& [commit, verdict] : skipped_) {
    if (commit < last_good_ || commit > first_bad_) continue;
    if (verdict == Verdict::unsure && ++unsure == kMostUnsure) return std::nullopt;
    end_gap_at(commit);
  }
  end_gap_at(first_bad_);
  return middle;
}

void CommitBracket::record(std::size_t commit, Verdict verdict) {
  if (verdict == Verdict::same) {
    good_before_ = std::exchange(last_good_, commit);
  } else if (verdict == Verdict::worse) {
    first_bad_ = commit;
  } else {
    skipped_[commit] = verdict;
  }
}

}  // namespace runbench::search
