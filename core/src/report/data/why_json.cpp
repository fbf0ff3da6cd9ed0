// The JSON of `runbench why`. Keys are added, and never renamed or removed.
#include <array>

#include "report/formats.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "store/stored_document.hpp"

namespace runbench {

constexpr auto names(detail::Spelling /*tag*/, StepCategory /*category*/) {
  return std::array{"data", "compute", "communication", "memory", "host"};
}
constexpr auto names(detail::Spelling /*tag*/, StepVerdict /*verdict*/) {
  return std::array{"slower", "faster", "same"};
}

void fields(auto& io, StepSplit& self) {
  for (const StepCategory category : kStepCategories)
    io(detail::name_of(category).c_str(), self[category]);
}

RUNBENCH_FIELDS(StepProfile::Item, name, label, launched_by, category, time, calls);
RUNBENCH_FIELDS(StepProfile::Kernel, name, count, total_ms);
RUNBENCH_FIELDS(StepProfile::Step, number, time, kernels, kernel_time);
RUNBENCH_FIELDS(StepProfile::DeviceTotals, span, compute, exposed_communication, exposed_memory,
                idle);
RUNBENCH_FIELDS(StepProfile::Rank, rank, traces, step_time, categories);

void fields(auto& io, StepProfile& self) {
  io("steps", self.steps.size());
  RUNBENCH_MEMBERS(step_time, categories, items, kernels);
  io("each_step", self.steps);
  RUNBENCH_MEMBERS(device, device_totals, rank, world_size, ranks, waited_for, cpu_wait);
}

void fields(auto& io, StepCause::Item& self) {
  RUNBENCH_MEMBERS(name, label, launched_by, base);
  io("new", self.candidate);
  io("base_calls", self.base_calls);
  io("new_calls", self.candidate_calls);
}

void fields(auto& io, StepCause& self) {
  RUNBENCH_MEMBERS(category, base);
  io("new", self.candidate);
  RUNBENCH_MEMBERS(items);
}

namespace reports {
namespace {

/// Without a trace, a side has no steps, and at most the step time that the runs measured.
Value encode_comparison(const StepAnalysis& analysis, const StepProfile& base) {
  const StepAnalysis::Measured measured = analysis.measured.value_or(StepAnalysis::Measured());
  const auto time = [](double of_runs, const StepProfile& side) {
    const double known = of_runs > 0 ? of_runs : side.step_time;
    return known > 0 ? known : Value();
  };
  const auto profile = [](const StepProfile& side) {
    return side.steps.empty() ? Value() : detail::encode(side);
  };
  return Value::Map{
      {"verdict", detail::encode(analysis.verdict)},
      {"verdict_from", analysis.measured ? "runs" : "traces"},
      {"unclear", analysis.is_unclear},
      {"step_time", Value::Map{{"base", time(measured.base, base)},
                               {"new", time(measured.candidate, analysis.candidate)}}},
      {"detectable_change", detail::encode(analysis.detectable_change)},
      {"causes", detail::encode(analysis.causes)},
      {"uniform", analysis.is_uniform},
      {"differences", detail::encode(analysis.differences)},
      {"base", profile(base)},
      {"new", profile(analysis.candidate)}};
}

Value encode_analysis(const StepAnalysis& analysis) {
  Value encoded = analysis.base ? encode_comparison(analysis, *analysis.base)
                                : detail::encode(analysis.candidate);
  encoded.set("case", analysis.case_id);
  encoded.set("notes", detail::encode(analysis.notes));
  return encoded;
}

}  // namespace

std::string json(const WhyResult& result) {
  Value document = result.analyses.empty() ? Value() : encode_analysis(result.analyses.front());
  Value::List others;
  for (std::size_t i = 1; i < result.analyses.size(); ++i)
    others.push_back(encode_analysis(result.analyses[i]));
  document.set("other_cases", std::move(others));
  document.set("next", detail::encode(result.next));
  return store::versioned_json(std::move(document));
}

}  // namespace reports
}  // namespace runbench
