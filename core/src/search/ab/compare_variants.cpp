#include "search/ab/compare_variants.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "compare/compare.hpp"
#include "measure/aggregate.hpp"
#include "measure/metrics.hpp"
#include "suite/gates.hpp"

namespace runbench::search {
namespace {

/// In GiB. What the loader and the allocator happen to touch is more than 2% of a small process.
constexpr double kHostMemorySlack = 16.0 / 1024;

Results entrants(const Contender& contender, const AbTestSettings& terms,
                 std::vector<std::size_t>& indices) {
  Results results = contender.blank_results();
  results.gates = terms.rules.gates;
  std::vector<CaseResult> all = std::exchange(results.cases, {});
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!terms.case_id.empty() && all[i].id != terms.case_id) continue;
    indices.push_back(i);
    results.cases.push_back(std::move(all[i]));
  }
  return results;
}

/// A baseline may hold a failure that its owner accepted. A search has none, so a case that the
/// base failed was compared with nothing.
void reject_failures_of_base(Comparison& comparison, const std::string& base_name) {
  for (const CaseResult& base : comparison.base->cases) {
    const auto judged = std::ranges::find(comparison.cases, base.id, &CaseComparison::base_id);
    if (!measure::counts_as_failed(base) || judged == comparison.cases.end()) continue;
    if (!judged->failure) judged->verdict = Verdict::unchecked;
    const auto failed = std::ranges::find_if(
        base.runs, [](const RunResult& run) { return run.failure.has_value(); });
    comparison.warnings.push_back(
        fmt::format("{} failed the case '{}', so it could not be compared{}", base_name, base.id,
                    failed == base.runs.end() ? "" : ": " + failed->failure->message));
    comparison.verdict = Outcome::incomplete;
  }
}

}  // namespace

std::vector<Gate> ab_test_gates(const suite::Sweep& sweep) {
  std::vector<Gate> gates = sweep.gates;
  const auto has_gate = [&](const char* metric) {
    return std::ranges::count(gates, metric, &Gate::metric) > 0;
  };
  if (!has_gate(measure::kPeakMemory) && !has_gate(measure::kPeakHostMemory))
    gates.push_back({.metric = measure::kPeakHostMemory, .slack = kHostMemorySlack});
  const suite::Judging& judging = sweep.config.judging;
  std::vector<std::string> stated;
  bool has_loss_setting = false;
  for (const suite::GateSetting& setting : judging.gates) {
    stated.push_back(setting.metric);
    if (setting.metric == measure::kLoss && setting.every_step) has_loss_setting = true;
  }
  for (Gate& gate : gates) {
    if (gate.metric == measure::kLoss && !has_loss_setting) gate.every_step = gate.two_sided = true;
  }
  return suite::adjusted_gates(gates, judging, stated);
}

comparison::Rounds ab_test_rounds(const suite::Policy& policy, std::optional<int> max_repeat) {
  if (max_repeat && *max_repeat < 2)
    throw Error("it takes two runs a side to see any noise, so --max-repeat must be 2 or more");
  if (max_repeat > suite::kMaxRepeat)
    throw Error(fmt::format("--max-repeat may be at most {}", suite::kMaxRepeat));
  comparison::Rounds rounds;
  rounds.last = max_repeat.value_or(std::max(rounds.last, policy.repeat));
  rounds.first = std::min(std::max(rounds.first, policy.repeat), rounds.last);
  return rounds;
}

AbTest run_ab_test(Contender& a, Contender& b, const AbTestSettings& terms,
                   SearchContext& context) {
  std::vector<std::size_t> in_a;
  std::vector<std::size_t> in_b;
  Results base = entrants(a, terms, in_a);
  Results candidate = entrants(b, terms, in_b);
  const std::vector<std::string> curves = suite::curves_for(terms.rules.gates);

  AbTest contest;
  bool has_checked_code = false;
  const auto play = [&](const Turn& turn) -> std::optional<RunResult> {
    Contender& contender = turn.side == Side::a ? a : b;
    const std::size_t index = (turn.side == Side::a ? in_a : in_b)[turn.case_index];
    const bool must_end =
        context.stop.stop_requested() || (turn.opens_pair && context.is_over_budget());
    context.observer.announce_as(
        {.number = turn.number, .total = turn.total, .variant = contender.name()});
    const bool is_new = !contender.has_stored_next_run(index);
    if (is_new && !must_end && !std::exchange(has_checked_code, true)) {
      a.check_code_is_unchanged();
      b.check_code_is_unchanged();
    }
    auto result = is_new && must_end ? std::nullopt : contender.next_run(index, curves);
    contest.was_cut_short = !result;
    return result;
  };
  std::vector<std::string> said_again_below;
  duel(base, candidate, comparison::pair_cases(base, candidate, terms.ignored, said_again_below),
       terms.rules, play);

  base.provenance = a.directory().provenance();  // Under Slurm, the first run records it.
  candidate.provenance = b.directory().provenance();
  // The results already hold the gates, and only the selected cases.
  const suite::Config& config = b.directory().sweep().config;
  const suite::Config judging{.options = config.options,
                              .judging = {.ignore = terms.ignored.list(),
                                          .subset = config.judging.subset,
                                          .strict = config.judging.strict}};
  contest.comparison = comparison::compare_on({.rounds = terms.rules.rounds}, std::move(base),
                                              std::move(candidate), judging, context.registry);
  reject_failures_of_base(contest.comparison, a.name());
  if (contest.was_cut_short && context.is_over_budget()) {
    contest.comparison.warnings.emplace_back("the budget ran out");
  } else if (contest.was_cut_short && !context.stop.stop_requested()) {
    contest.comparison.warnings.emplace_back("a run was cut off, and the search with it");
    contest.comparison.verdict = Outcome::incomplete;
  }
  return contest;
}

bool has_failed_case(const Results& side) {
  return std::ranges::any_of(side.cases, measure::counts_as_failed);
}

bool set_up_or_abort(Contender& contender, SearchContext& context) {
  const std::optional<Failure> failure = contender.set_up();
  if (context.stop.stop_requested()) return false;
  if (!failure) return true;
  throw Aborted(fmt::format("the set-up of {} failed: {}", contender.name(), failure->message),
                failure->file.empty() ? failure->hint : "its log is " + failure->file);
}

}  // namespace runbench::search
