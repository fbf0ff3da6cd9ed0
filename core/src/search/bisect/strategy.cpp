#include "search/bisect/strategy.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "measure/speed.hpp"

namespace runbench::search {
namespace {

double size_of_loss(const MetricChange& change) {
  const auto& step = change.worst_difference;
  const double size =
      std::abs(step ? step->candidate / step->base - 1 : change.change.value_or(HUGE_VAL));
  return std::isnan(size) ? HUGE_VAL : size;
}

bool is_clear_of(const MetricChange& change, double loss) {
  if (!change.interval) return false;
  const double low = change.interval->front();
  const double high = change.interval->back();
  return low <= 0 && high >= 0 && std::max(-low, high) < loss / 2;
}

/// Returns whether the case got its verdict from its metrics, and not from a failure or a gap.
bool was_measured(Verdict verdict) {
  return verdict == Verdict::better || verdict == Verdict::same || verdict == Verdict::worse ||
         verdict == Verdict::unsure;
}

/// Each costs the most runs there can be, and their neighbours will be no clearer.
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
      const double loss = size_of_loss(change);
      const double clarity = loss / std::max(change.noise.value_or(0), kLeastNoise);
      if (change.verdict != Verdict::worse || clarity <= best) continue;
      best = clarity;
      gate.margin = std::min(change.margin, loss / 2);
      if (!gate.every_step) gate.slack = 0;
      clearest = {judged.id, std::move(gate), loss};
    }
  }
  return clearest;
}

MetricChange read_target(const CaseComparison& judged, const BisectTarget& trail) {
  const auto found = judged.metrics.find(trail.gate.metric);
  MetricChange change = found == judged.metrics.end() ? MetricChange() : found->second;
  if (!was_measured(judged.verdict) || !was_measured(change.verdict)) {
    change.verdict = Verdict::unchecked;
    if (judged.failure) change.note = "its run failed: " + judged.failure->message;
    if (change.note.empty()) change.note = "it has no such case or metric";
  } else if (change.verdict == Verdict::better ||
             (change.verdict == Verdict::unsure && is_clear_of(change, trail.loss))) {
    change.verdict = Verdict::same;
    change.runs_to_settle.reset();
  }
  return change;
}

InterleavedTestRules rules_for(const BisectTarget& trail, const comparison::Rounds& rounds) {
  return {.gates = {trail.gate}, .rounds = rounds, .needs_more = [=](const CaseComparison& judged) {
            return read_target(judged, trail).verdict == Verdict::unsure;
          }};
}

/// The middle of the widest untried stretch, so that a run of broken commits is not walked through.
std::optional<std::size_t> CommitBracket::next() const {
  std::size_t from = last_good_;
  std::size_t widest = 1;
  std::optional<std::size_t> middle;
  const auto stretch_to = [&](std::size_t to) {
    if (to - from > widest) {
      widest = to - from;
      middle = from + widest / 2;
    }
    from = to;
  };
  int unsure = 0;
  for (const auto& [commit, verdict] : stepped_round_) {
    if (commit < last_good_ || commit > first_bad_) continue;
    if (verdict == Verdict::unsure && ++unsure == kMostUnsure) return std::nullopt;
    stretch_to(commit);
  }
  stretch_to(first_bad_);
  return middle;
}

void CommitBracket::record(std::size_t commit, Verdict verdict) {
  if (verdict == Verdict::same) {
    good_before_ = std::exchange(last_good_, commit);
  } else if (verdict == Verdict::worse) {
    first_bad_ = commit;
  } else {
    stepped_round_[commit] = verdict;
  }
}

}  // namespace runbench::search
