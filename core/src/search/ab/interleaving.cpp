#include "search/ab/interleaving.hpp"

#include <algorithm>

#include "compare/gates/verdicts.hpp"
#include "compare/statistics/inference.hpp"
#include "measure/aggregate.hpp"

namespace runbench::search {
namespace {

class InterleavedTest {
 public:
  InterleavedTest(Results& a, Results& b, const std::vector<comparison::Pair>& pairs,
                  const InterleavedTestRules& rules)
      : a_(a), b_(b), pairs_(pairs), rules_(rules), gates_(pairs.size(), rules.gates) {}

  std::vector<CaseComparison> run(const RunCallback& run_one) {
    for (bool should_continue = true;;) {
      measure::aggregate(a_);
      measure::aggregate(b_);
      std::vector<CaseComparison> verdicts =
          comparison::judge_cases(pairs_, gates_, {.rounds = rules_.rounds});
      const std::vector<std::size_t> undecided = undecided_pairs(verdicts);
      if (!should_continue || undecided.empty()) return verdicts;
      should_continue = run_round(undecided, run_one);
    }
  }

 private:
  std::vector<std::size_t> undecided_pairs(const std::vector<CaseComparison>& verdicts) const {
    std::vector<std::size_t> undecided;
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      const Verdict verdict = verdicts[i].verdict;
      if (rules_.fail_fast && (verdict == Verdict::worse || verdict == Verdict::newly_failed))
        return {};
      if (pairs_[i].candidate != nullptr && needs_a_round(pairs_[i], verdicts[i]))
        undecided.push_back(i);
    }
    return undecided;
  }

  bool needs_a_round(const comparison::Pair& pair, const CaseComparison& judged) const {
    const auto runs = static_cast<int>(pair.candidate->runs.size());
    if (runs == 0) return true;
    if (pair.base != nullptr && measure::counts_as_failed(*pair.base)) return false;
    if (runs < rules_.rounds.first)
      return judged.verdict == Verdict::unsure || judged.verdict == Verdict::worse;
    return runs < rules_.rounds.last && rules_.needs_more(judged) && !is_hopeless(judged, runs);
  }

  /// Returns whether only a curve that the user did not ask for is unsure, and its noise would need
  /// more rounds than there may be.
  bool is_hopeless(const CaseComparison& judged, int runs) const {
    constexpr int kFewestToGiveUp = 6;
    const auto stays_as_it_is = [&](const auto& entry) {
      const auto& [name, change] = entry;
      if (change.verdict != Verdict::unsure) return true;
      const auto gate = std::ranges::find(rules_.gates, name, &Gate::metric);
      // A change whose interval excludes zero may yet be confirmed.
      return gate != rules_.gates.end() && gate->automatic && gate->every_step && change.interval &&
             change.interval->front() * change.interval->back() <= 0 &&
             (!change.runs_to_settle || *change.runs_to_settle > rules_.rounds.last);
    };
    return runs >= kFewestToGiveUp && judged.verdict == Verdict::unsure &&
           std::ranges::all_of(judged.metrics, stays_as_it_is);
  }

  /// A case that only B has runs once, to show that it passes.
  std::vector<RunRequest> requests_for(std::size_t index) const {
    const auto [base, candidate] = pairs_[index];
    std::vector<RunRequest> requests{
        {Side::b, static_cast<std::size_t>(candidate - b_.cases.data())}};
    if (base == nullptr) return requests;
    const bool a_is_first = (index + candidate->runs.size()) % 2 == 0;
    requests.insert(a_is_first ? requests.begin() : requests.end(),
                    {Side::a, static_cast<std::size_t>(base - a_.cases.data())});
    requests.back().opens_pair = false;
    return requests;
  }

  /// Returns false if the test was ended. A run counts only if the other run of its pair has ended
  /// too.
  bool run_round(const std::vector<std::size_t>& undecided, const RunCallback& run_one) {
    std::size_t total = 0;
    for (const std::size_t index : undecided) total += pairs_[index].has_both_sides() ? 2 : 1;
    std::size_t number = 0;
    for (const std::size_t index : undecided) {
      std::vector<std::pair<CaseResult*, RunResult>> finished;
      for (RunRequest& request : requests_for(index)) {
        request.number = ++number;
        request.total = total;
        std::optional<RunResult> result = run_one(request);
        if (!result) return false;
        finished.emplace_back(&(request.side == Side::a ? a_ : b_).cases[request.case_index],
                              *std::move(result));
      }
      for (auto& [point, result] : finished) point->runs.push_back(std::move(result));
    }
    return true;
  }

  Results& a_;
  Results& b_;
  const std::vector<comparison::Pair>& pairs_;
  const InterleavedTestRules& rules_;
  std::vector<std::vector<Gate>> gates_;
};

}  // namespace

/// An improvement rules out a regression long before it is significant itself. Such a case keeps
/// running, so that it does not end as `same`.
bool is_undecided(const CaseComparison& judged) {
  return judged.verdict == Verdict::unsure ||
         (judged.verdict == Verdict::same &&
          std::ranges::any_of(judged.metrics, [](const auto& entry) {
            return comparison::may_be_better(entry.second);
          }));
}

std::vector<CaseComparison> run_interleaved(Results& a, Results& b,
                                            const std::vector<comparison::Pair>& pairs,
                                            const InterleavedTestRules& rules,
                                            const RunCallback& run_one) {
  return InterleavedTest(a, b, pairs, rules).run(run_one);
}

}  // namespace runbench::search
