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

  std::vector<CaseComparison> fight(const RunCallback& play) {
    for (bool goes_on = true;;) {
      measure::aggregate(a_);
      measure::aggregate(b_);
      std::vector<CaseComparison> verdicts =
          comparison::judge_cases(pairs_, gates_, {.rounds = rules_.rounds});
      const std::vector<std::size_t> open = open_pairs(verdicts);
      if (!goes_on || open.empty()) return verdicts;
      goes_on = play_round(open, play);
    }
  }

 private:
  std::vector<std::size_t> open_pairs(const std::vector<CaseComparison>& verdicts) const {
    std::vector<std::size_t> open;
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      const Verdict verdict = verdicts[i].verdict;
      if (rules_.fail_fast && (verdict == Verdict::worse || verdict == Verdict::newly_failed))
        return {};
      if (pairs_[i].candidate != nullptr && is_open(pairs_[i], verdicts[i])) open.push_back(i);
    }
    return open;
  }

  bool is_open(const comparison::Pair& pair, const CaseComparison& judged) const {
    const auto runs = static_cast<int>(pair.candidate->runs.size());
    if (runs == 0) return true;
    if (pair.base != nullptr && measure::counts_as_failed(*pair.base)) return false;
    if (runs < rules_.rounds.first)
      return judged.verdict == Verdict::unsure || judged.verdict == Verdict::worse;
    return runs < rules_.rounds.last && rules_.needs_more(judged);
  }

  /// A case that only B has runs alone, to show that it passes.
  std::vector<Turn> turns_of(std::size_t index) const {
    const auto [base, candidate] = pairs_[index];
    std::vector<Turn> turns{{Side::b, static_cast<std::size_t>(candidate - b_.cases.data())}};
    if (base == nullptr) return turns;
    const bool a_leads = (index + candidate->runs.size()) % 2 == 0;
    turns.insert(a_leads ? turns.begin() : turns.end(),
                 {Side::a, static_cast<std::size_t>(base - a_.cases.data())});
    turns.back().opens_pair = false;
    return turns;
  }

  /// A run counts only once its partner has ended too.
  bool play_round(const std::vector<std::size_t>& open, const RunCallback& play) {
    std::size_t total = 0;
    for (const std::size_t index : open) total += pairs_[index].has_both_sides() ? 2 : 1;
    std::size_t number = 0;
    for (const std::size_t index : open) {
      std::vector<std::pair<CaseResult*, RunResult>> played;
      for (Turn& turn : turns_of(index)) {
        turn.number = ++number;
        turn.total = total;
        std::optional<RunResult> result = play(turn);
        if (!result) return false;
        played.emplace_back(&(turn.side == Side::a ? a_ : b_).cases[turn.case_index],
                            *std::move(result));
      }
      for (auto& [point, result] : played) point->runs.push_back(std::move(result));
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

/// A gain rules out a loss long before it is certain itself, and must not end as merely the same.
bool is_undecided(const CaseComparison& judged) {
  return judged.verdict == Verdict::unsure ||
         (judged.verdict == Verdict::same &&
          std::ranges::any_of(judged.metrics, [](const auto& entry) {
            return comparison::may_be_better(entry.second);
          }));
}

std::vector<CaseComparison> duel(Results& a, Results& b, const std::vector<comparison::Pair>& pairs,
                                 const InterleavedTestRules& rules, const RunCallback& play) {
  return InterleavedTest(a, b, pairs, rules).fight(play);
}

}  // namespace runbench::search
