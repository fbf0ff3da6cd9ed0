// Finds the traces that the paths of `why` stand for, and has them analysed.
#include "runbench/why.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "api/profiles.hpp"
#include "compare/next_step.hpp"
#include "compare/pairing.hpp"
#include "compare/slowdown.hpp"
#include "formats/credentials.hpp"
#include "report/content/why_sentences.hpp"
#include "store/directory_lock.hpp"
#include "system/probe_names.hpp"
#include "traces/analysis.hpp"

namespace runbench {
namespace fs = std::filesystem;
namespace {

using store::ResultDirectory;

NextStep step_to_profile(const fs::path& directory) {
  return comparison::next_step("to record traces",
                               {"resume", comparison::display_path(directory), "--profile"});
}

Error no_profile_error(const fs::path& directory) {
  return Error(fmt::format("no profiled run in '{}' has left a trace", directory.string()),
               "record one with: " + step_to_profile(directory).command);
}

void add_analysis(WhyResult& result, StepAnalysis analysis, const std::string& case_id) {
  analysis.case_id = formats::without_credentials(case_id);
  result.analyses.push_back(std::move(analysis));
}

WhyResult largest_slowdown_first(WhyResult result) {
  std::ranges::stable_sort(result.analyses, std::greater(), [](const StepAnalysis& analysis) {
    const auto [before, after] = reports::judged_step_times(analysis);
    return std::pair(analysis.verdict == StepVerdict::slower, before > 0 ? after / before : 0);
  });
  return result;
}

std::optional<StepAnalysis> compare_profiles(const ResultDirectory& a, const std::string& id_in_a,
                                             const ResultDirectory& b, const std::string& id_in_b) {
  const auto base = api::profile_of(a, id_in_a);
  const auto candidate = base ? api::profile_of(b, id_in_b) : std::nullopt;
  if (!base || !candidate) return std::nullopt;
  return traces::analyse(*base, *candidate);
}

/// Without traces, the answer is what the measured runs show.
StepAnalysis without_traces(const CaseComparison& judged) {
  StepAnalysis analysis{.base = StepProfile(), .notes = judged.why};
  analysis.notes.emplace_back(
      comparison::speed_with(Verdict::worse, judged)
          ? "There are no traces, so this is all that the measured runs show."
          : "The measured runs do not show that B is slower by more than the margin.");
  return analysis;
}

void add_measured_runs(StepAnalysis& analysis, const CaseComparison& judged, const CaseResult& base,
                       const CaseResult& candidate) {
  api::take_verdict(analysis, judged);
  if (const auto time = comparison::step_time_change(base, candidate))
    analysis.measured = StepAnalysis::Measured{time->base, time->candidate};
  const auto has_grown = [](const StepCause& cause) { return cause.candidate > cause.base; };
  if (analysis.verdict != StepVerdict::slower || std::ranges::any_of(analysis.causes, has_grown))
    return;
  if (const auto wait = comparison::added_data_wait(base, candidate)) {
    analysis.causes = {{StepCategory::data, wait->base, wait->candidate}};
    if (!analysis.candidate.steps.empty())
      analysis.notes.emplace_back("The traces show no cause, so it comes from the measured runs.");
  }
}

WhyResult why_in_ab(const fs::path& root) {
  const ResultDirectory a = ResultDirectory::open(root / "a");
  const ResultDirectory b = ResultDirectory::open(root / "b");
  const Results base = a.stored_runs();
  const Results candidate = b.stored_results();
  WhyResult result;
  for (const CaseComparison& judged : candidate.comparison.value_or(Comparison()).cases) {
    const auto before = std::ranges::find(base.cases, judged.base_id, &CaseResult::id);
    const auto after = std::ranges::find(candidate.cases, judged.id, &CaseResult::id);
    if (before == base.cases.end() || after == candidate.cases.end() ||
        before->status != Status::ok || after->status != Status::ok)
      continue;
    const auto profiled = compare_profiles(a, judged.base_id, b, judged.id);
    StepAnalysis analysis = profiled.value_or(without_traces(judged));
    add_measured_runs(analysis, judged, *before, *after);
    if (!profiled && analysis.verdict == StepVerdict::slower) result.next = step_to_profile(root);
    add_analysis(result, std::move(analysis), judged.id);
  }
  if (result.analyses.empty())
    throw Error(fmt::format("the 'ab' in '{}' has compared no case yet", root.string()),
                "'runbench resume' continues it, and 'runbench report' shows its failures");
  return largest_slowdown_first(std::move(result));
}

WhyResult why_in_sweep(const fs::path& root) {
  const ResultDirectory directory = ResultDirectory::open(root);
  WhyResult result;
  for (const PlannedCase& point : directory.sweep().plan.cases) {
    if (const auto job = api::profile_of(directory, point.id))
      add_analysis(result, traces::analyse(*job), point.id);
  }
  if (result.analyses.empty()) throw no_profile_error(root);
  return result;
}

WhyResult why_between_sweeps(const fs::path& base_root, const fs::path& new_root) {
  const ResultDirectory a = ResultDirectory::open(base_root);
  const ResultDirectory b = ResultDirectory::open(new_root);
  const Results base = store::pending_results(a.sweep());
  const Results candidate = store::pending_results(b.sweep());
  std::vector<std::string> unpaired;
  WhyResult result;
  for (const comparison::Pair& pair : comparison::pair_cases(base, candidate, {}, unpaired)) {
    if (!pair.has_both_sides()) continue;
    if (auto analysis = compare_profiles(a, pair.base->id, b, pair.candidate->id))
      add_analysis(result, *std::move(analysis), pair.candidate->id);
  }
  if (result.analyses.empty())
    throw Error("no case has a trace in both directories",
                "'runbench resume DIR --profile' records the traces of a directory");
  return largest_slowdown_first(std::move(result));
}

/// Beside a trace, a result directory can stand for only one job.
traces::Ranks job_at(const fs::path& path) {
  if (fs::exists(path / store::kAbFile))
    throw Error(fmt::format("'{}' holds both sides of an 'ab'", path.string()), "name it alone");
  if (!ResultDirectory::is_one(path)) return traces::read_ranks(path);
  const ResultDirectory directory = ResultDirectory::open(path);
  const std::vector<PlannedCase>& cases = directory.sweep().plan.cases;
  if (cases.size() != 1)
    throw Error(fmt::format("'{}' has several cases", path.string()),
                "name the folder of one profiled run, which is runs/CASE/profile");
  if (auto job = api::profile_of(directory, cases.front().id)) return *std::move(job);
  throw no_profile_error(path);
}

}  // namespace

const PlannedCase* api::planned_case(const ResultDirectory& directory, const std::string& case_id) {
  const std::vector<PlannedCase>& cases = directory.sweep().plan.cases;
  const auto hidden = [](const PlannedCase& each) { return formats::without_credentials(each.id); };
  auto point = std::ranges::find(cases, case_id, &PlannedCase::id);
  if (point == cases.end()) point = std::ranges::find(cases, case_id, hidden);
  return point == cases.end() ? nullptr : &*point;
}

std::optional<traces::Ranks> api::profile_of(const ResultDirectory& directory,
                                             const std::string& case_id) {
  const PlannedCase* point = planned_case(directory, case_id);
  const auto run =
      point != nullptr ? directory.last_try({point, store::kProfiledRun}) : std::nullopt;
  if (!run) return std::nullopt;
  for (const fs::path& folder : {run->output() / system::kProbeFolder, run->output()}) {
    if (!fs::is_directory(folder)) continue;
    if (traces::Ranks job = traces::read_folder(folder); !job.empty()) return job;
  }
  return std::nullopt;
}

void api::take_verdict(StepAnalysis& analysis, const CaseComparison& judged) {
  const auto has_speed = [&](Verdict verdict) {
    return comparison::speed_with(verdict, judged).has_value();
  };
  const StepVerdict verdict = has_speed(Verdict::worse)    ? StepVerdict::slower
                              : has_speed(Verdict::better) ? StepVerdict::faster
                                                           : StepVerdict::same;
  analysis.is_uniform = analysis.is_uniform && verdict == analysis.verdict;
  analysis.is_unclear = verdict == StepVerdict::same && has_speed(Verdict::unsure);
  analysis.verdict = verdict;
  analysis.measured = StepAnalysis::Measured();
}

WhyResult why(const std::vector<fs::path>& paths) {
  if (paths.empty() || paths.size() > 2)
    throw Error("'why' needs one path or two", "name a trace, BASE and NEW, or an 'ab' directory");
  const fs::path& first = paths.front();
  if (paths.size() == 2) {
    if (std::ranges::all_of(paths, ResultDirectory::is_one))
      return why_between_sweeps(first, paths.back());
    const traces::Ranks base = job_at(first);
    return {{traces::analyse(base, job_at(paths.back()))}};
  }
  if (fs::exists(first / store::kAbFile)) return why_in_ab(first);
  if (ResultDirectory::is_one(first)) return why_in_sweep(first);
  return {{traces::analyse(traces::read_ranks(first))}};
}

}  // namespace runbench
