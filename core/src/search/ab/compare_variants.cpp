#include "search/ab/compare_variants.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "api/api.hpp"
#include "measure/aggregate.hpp"
#include "measure/metrics.hpp"
#include "suite/gates.hpp"

namespace runbench::search {
namespace {

/// In GiB. Host memory varies by up to 16 MiB between runs, which is over 2% of a small process.
constexpr double kHostMemorySlack = 16.0 / 1024;

/// Returns the variant's selected cases without runs, and appends their `indices` in its plan.
Results selected_cases(const Variant& variant, const AbTestSettings& settings,
                       std::vector<std::size_t>& indices) {
  Results results = variant.blank_results();
  results.gates = settings.rules.gates;
  std::vector<CaseResult> all = std::exchange(results.cases, {});
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!settings.case_id.empty() && all[i].id != settings.case_id) continue;
    indices.push_back(i);
    results.cases.push_back(std::move(all[i]));
  }
  return results;
}

/// A baseline may hold a failure that its owner has accepted, but a search accepts none. A case
/// that the base failed therefore makes the comparison `incomplete`.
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
  const auto on_device = std::ranges::find(gates, measure::kPeakMemory, &Gate::metric);
  const bool is_automatic = on_device != gates.end() && on_device->automatic;
  if ((on_device == gates.end() || is_automatic) &&
      std::ranges::count(gates, measure::kPeakHostMemory, &Gate::metric) == 0) {
    gates.push_back(
        {.metric = measure::kPeakHostMemory, .slack = kHostMemorySlack, .automatic = is_automatic});
  }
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
    throw Error("--max-repeat must be 2 or more, because noise cannot be estimated from one run");
  if (max_repeat > suite::kMaxRepeat)
    throw Error(fmt::format("--max-repeat may be at most {}", suite::kMaxRepeat));
  comparison::Rounds rounds;
  rounds.last = max_repeat.value_or(std::max(rounds.last, policy.repeat));
  rounds.first = std::min(std::max(rounds.first, policy.repeat), rounds.last);
  return rounds;
}

AbTest run_ab_test(Variant& a, Variant& b, const AbTestSettings& settings, SearchContext& context) {
  std::vector<std::size_t> in_a;
  std::vector<std::size_t> in_b;
  Results base = selected_cases(a, settings, in_a);
  Results candidate = selected_cases(b, settings, in_b);
  const std::vector<std::string> curves = suite::curves_for(settings.rules.gates);

  AbTest test;
  bool has_checked_code = false;
  const auto run_one = [&](const RunRequest& request) -> std::optional<RunResult> {
    Variant& variant = request.side == Side::a ? a : b;
    const std::size_t index = (request.side == Side::a ? in_a : in_b)[request.case_index];
    const bool must_end =
        context.stop.stop_requested() || (request.opens_pair && context.is_over_budget());
    context.observer.set_label(
        {.number = request.number, .total = request.total, .variant = variant.name()});
    const bool is_new = !variant.has_stored_next_run(index);
    if (is_new && !must_end && !std::exchange(has_checked_code, true)) {
      a.check_code_is_unchanged();
      b.check_code_is_unchanged();
    }
    auto result = is_new && must_end ? std::nullopt : variant.next_run(index, curves);
    test.was_interrupted = !result;
    return result;
  };
  std::vector<std::string> repeated_warnings;
  run_interleaved(base, candidate,
                  comparison::pair_cases(base, candidate, settings.ignored, repeated_warnings),
                  settings.rules, run_one);
  Variant::check_data_is_unchanged({&a, &b});

  a.directory().drop_columns_not_found(base);
  b.directory().drop_columns_not_found(candidate);
  base.provenance = a.directory().provenance();  // Under Slurm, the first run records it.
  candidate.provenance = b.directory().provenance();
  // The results already hold the gates, and only the selected cases.
  const suite::Config& config = b.directory().sweep().config;
  const suite::Config judging{.options = config.options,
                              .judging = {.ignore = settings.ignored.list(),
                                          .subset = config.judging.subset,
                                          .strict = config.judging.strict}};
  test.comparison = api::compare_on({.rounds = settings.rules.rounds}, std::move(base),
                                    std::move(candidate), judging, context.registry);
  reject_failures_of_base(test.comparison, a.name());
  if (test.was_interrupted && context.is_over_budget()) {
    test.comparison.warnings.emplace_back("the budget ran out");
  } else if (test.was_interrupted && !context.stop.stop_requested()) {
    test.comparison.warnings.emplace_back("a run was interrupted, so the search stopped");
    test.comparison.verdict = Outcome::incomplete;
  }
  return test;
}

bool has_failed_case(const Results& side) {
  return std::ranges::any_of(side.cases, measure::counts_as_failed);
}

bool set_up_or_abort(Variant& variant, SearchContext& context) {
  const std::optional<Failure> failure = variant.set_up();
  if (context.stop.stop_requested()) return false;
  if (!failure) return true;
  throw Aborted(fmt::format("the set-up of {} failed: {}", variant.name(), failure->message),
                failure->file.empty() ? failure->hint : "its log is " + failure->file);
}

}  // namespace runbench::search
