#include "search/profile/profiled_runs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "api/profiles.hpp"
#include "compare/next_step.hpp"
#include "report/content/why_sentences.hpp"
#include "traces/analysis.hpp"

namespace runbench::search {
namespace {

/// Does a case's profiled run unless an earlier call has done it, and returns its traces.
std::optional<traces::Ranks> profile_case(launch::Session& session, const std::string& case_id,
                                          Observer& observer, const std::stop_token& stop) {
  const store::ResultDirectory& directory = session.directory();
  const launch::Slot slot{api::planned_case(directory, case_id), store::kProfiledRun};
  if (slot.point == nullptr || stop.stop_requested()) return std::nullopt;
  const std::vector<launch::Slot> to_do =
      session.remaining(session.prerequisites().with_leaders(slot), /*retry_failed=*/true);
  if (!to_do.empty()) {
    if (const launch::Session::Changes changes = session.changes(); !changes.names.empty()) {
      observer.warning(fmt::format("no run is profiled, because {} has changed: {}",
                                   changes.subject, launch::list_changes(changes.names)));
      return std::nullopt;
    }
    session.run(to_do);
  }
  const auto run = directory.last_try(slot);
  if (!run || !run->has_result() || stop.stop_requested()) return std::nullopt;
  try {
    if (auto job = api::profile_of(directory, case_id)) return job;
    observer.warning(fmt::format(
        "the profiled run in {} left no trace. The probe records one if a PyTorch optimizer takes "
        "5 steps or more. Other trainers can write theirs into {{run_dir}}",
        comparison::display_path(run->path())));
  } catch (const Error& error) {
    observer.warning(error.what());
  }
  return std::nullopt;
}

}  // namespace

void profile_sweep(launch::Session& session, const Results& results,
                   const launch::Session::Caller& caller) {
  bool has_trace = false;
  for (const CaseResult& result : results.cases) {
    if (result.status == Status::ok)
      has_trace |= profile_case(session, result.id, caller.observer, caller.stop).has_value();
  }
  if (!has_trace) return;
  const std::string directory = comparison::display_path(session.directory().root());
  caller.observer.note("to see where the time of a step goes: " +
                       comparison::next_step({}, {"why", directory}).command);
}

bool profile_regressions(Variant& a, Variant& b, Comparison& comparison, SearchContext& context) {
  const auto total = static_cast<std::size_t>(
      2 * std::ranges::count(comparison.cases, Verdict::worse, &CaseComparison::verdict));
  std::size_t number = 0;
  const auto profile = [&](Variant& variant, const std::string& case_id) {
    context.observer.set_label({.number = ++number, .total = total, .variant = variant.name()});
    return profile_case(variant.session(), case_id, context.observer, context.stop);
  };
  bool has_traces = false;
  for (CaseComparison& judged : comparison.cases) {
    if (judged.verdict != Verdict::worse || context.is_over_budget()) continue;
    const auto base = profile(a, judged.base_id);
    const auto candidate = base ? profile(b, judged.id) : std::nullopt;
    if (!base || !candidate) continue;
    StepAnalysis analysis = traces::analyse(*base, *candidate);
    api::take_verdict(analysis, judged);
    if (std::string text = reports::profile_text(analysis); !text.empty())
      judged.why.push_back(std::move(text));
    has_traces = true;
  }
  return has_traces;
}

}  // namespace runbench::search
