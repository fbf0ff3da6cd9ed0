#include "reporter.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "baseline.hpp"
#include "formats/json.hpp"
#include "names.hpp"
#include "runbench/plugin/warmup.hpp"
#include "suite.hpp"

namespace runbench::mindspeed {
namespace fs = std::filesystem;
namespace {

/// Returns the baseline of the case's first run that passed, or null if there is none.
Value document_of(const CaseResult& result) {
  const auto run = std::ranges::find_if(result.runs, [](const RunResult& candidate) {
    return candidate.status == Status::ok && candidate.curves.contains(kLoss);
  });
  return run == result.runs.end() ? Value() : baseline_document(*run);
}

/// A directory with subdirectories is taken for a project that happens to hold a baseline.
bool holds_baselines(const fs::path& directory) {
  const auto is_baseline = [](const auto& entry) { return looks_like_baseline(entry.second); };
  const auto is_directory = [](const fs::directory_entry& entry) { return entry.is_directory(); };
  return std::ranges::any_of(find_baselines(directory), is_baseline) &&
         std::none_of(fs::directory_iterator(directory), {}, is_directory);
}

/// An invalid file in the suite's own directory is skipped. Its case then cannot pass, and the
/// launcher has already said why.
std::optional<Results> read_directory(const fs::path& directory, const Value& options) {
  std::error_code absent;
  const bool belongs_to_suite =
      fs::equivalent(directory, baselines_directory(options).value_or(""), absent);
  if (!belongs_to_suite && !holds_baselines(directory)) return std::nullopt;

  Results results{.gates = st_gates(), .covers_all_cases = true};
  for (const auto& [name, file] : find_baselines(directory)) {
    try {
      results.cases.push_back(read_baseline(file));
    } catch (const Error&) {
      if (!belongs_to_suite && !fs::is_empty(file)) throw;
    }
  }
  return results;
}

std::optional<Results> read_files(const fs::path& path, const Value& options) {
  if (fs::is_directory(path)) return read_directory(path, options);
  if (!looks_like_baseline(path)) return std::nullopt;
  return Results{.gates = st_gates(), .cases = {read_baseline(path)}};
}

std::string name_of(const CaseResult& result) {
  const Value& name = result.params[kCase];
  return name.is_scalar() ? name.text() : "";
}

Gate on_every_step(const char* metric, double margin) {
  return {.metric = metric, .margin = margin, .two_sided = true, .every_step = true};
}

/// Returns whether the log or the baseline has the metric. Sampled figures do not count.
bool has_series(const CaseResult& result, const std::string& metric) {
  return std::ranges::any_of(result.runs, [&](const RunResult& run) {
    return run.curves.contains(metric) ||
           (value_of(run.metrics, metric) && run.metrics.at(metric).scope.empty());
  });
}

/// Returns the rounding error of the base's norms. By default the log prints a norm with three
/// decimals, which is a large relative error for a small norm.
double rounding_of_norms(const CaseResult& base, const std::string& metric) {
  const auto is_rounded = [](double norm) {
    return std::abs(norm * 1000 - std::round(norm * 1000)) < 1e-6;
  };
  const bool all_are = std::ranges::all_of(base.runs, [&](const RunResult& run) {
    return run.curves.contains(metric) &&
           std::ranges::all_of(run.curves.at(metric).values, is_rounded);
  });
  return all_are ? 0.0005 : 0;
}

bool ran_deterministically(const CaseResult& result) {
  return std::ranges::any_of(result.runs, [](const RunResult& run) {
    const auto fact = run.facts.find(kDeterministic);
    return fact != run.facts.end() && fact->second == "true";
  });
}

/// Returns the gates that `rules` put on the series that `base` has. `own` are its `st` gates.
/// Unless `base` is one of MindSpeed's baseline files, the `st` rules also require a timing.
std::vector<Gate> gates_under(std::string_view rules, std::vector<Gate> own, const CaseResult& base,
                              bool is_baseline_file) {
  if (rules == "mindspore") return {on_every_step(kLoss, 0.02)};
  if (rules == "exact")
    own = {on_every_step(kLoss, 0), on_every_step(kGradNorm, 0), on_every_step(kParamsNorm, 0)};
  std::erase_if(own, [&](const Gate& gate) {
    const bool is_redundant = (gate.metric == kThroughput && has_series(base, kStepTime)) ||
                              (gate.metric == kPeakMemory && has_series(base, kMaxAllocated));
    // A baseline file may omit the timing to turn that check off, but a log may not.
    const bool is_mandatory =
        gate.metric == kLoss || gate.required ||
        (gate.metric == kStepTime && !is_baseline_file && !has_series(base, kThroughput));
    return (is_redundant && !gate.required) || (!is_mandatory && !has_series(base, gate.metric));
  });
  for (Gate& gate : own) {
    if (gate.metric == kGradNorm || gate.metric == kParamsNorm)
      gate.slack = rounding_of_norms(base, gate.metric);
  }
  return own;
}

/// Suspends the timing gates if only one side ran in deterministic mode, which is slower.
void suspend_timings_across_modes(CaseResult& base, const CaseResult& candidate) {
  if (ran_deterministically(base) == ran_deterministically(candidate)) return;
  for (Gate& gate : base.gates) {
    if (gate.metric != kStepTime && gate.metric != kThroughput) continue;
    gate.suspended = ran_deterministically(candidate)
                         ? "deterministic mode is slower, and the baseline does not record it; "
                           "use --no-deterministic to check timings"
                         : "only the baseline ran in deterministic mode, which is slower; record "
                           "one with --no-deterministic, or use --deterministic";
  }
}

}  // namespace

std::string BaselineReporter::format() const { return kName; }

std::string BaselineReporter::report(const Results& results) {
  Value documents;
  std::set<std::string> ids;
  for (const CaseResult& result : results.cases) {
    Value document = document_of(result);
    if (document.is_null()) continue;
    if (results.cases.size() == 1) return formats::to_json(document);
    if (ids.insert(result.id).second) {  // A new id can be appended without a search.
      documents.edit_map().emplace_back(result.id, std::move(document));
    } else {
      documents.set(result.id, std::move(document));
    }
  }
  return documents.is_null() ? "" : formats::to_json(documents);
}

std::optional<Results> BaselineReporter::read(const std::string& path, const Value& options) {
  std::optional<Results> results = read_files(path, options);
  const Value& given = options[kWarmup];
  const int records = given.is_null() ? kWarmupRecords : read_warmup(given);
  // Under `auto`, a baseline follows the run that it is compared with.
  if (!results || records == kWarmupRecords || records == kAutoWarmup) return results;
  for (CaseResult& result : results->cases) average_after(records, std::to_string(records), result);
  return results;
}

void BaselineReporter::align(Results& base, Results& candidate, const Value& options) {
  // A shared directory also holds other suites' baselines, so only those with a script count.
  if (base.covers_all_cases && scripts_directory(options)) {
    const FilesByCase scripts = find_scripts(options);
    std::erase_if(base.cases, [&](const CaseResult& result) {
      return !scripts.contains(result.params[kCase].text());
    });
  }

  const std::string rules = options["rules"].is_null() ? "st" : options["rules"].text();
  const std::vector<Gate>& common = base.origin.empty() ? candidate.gates : base.gates;
  const bool is_one_pair = base.cases.size() == 1 && candidate.cases.size() == 1;
  std::map<std::string, CaseResult*> by_name;
  for (CaseResult& result : candidate.cases) by_name.emplace(name_of(result), &result);
  for (CaseResult& result : base.cases) {
    result.gates = gates_under(rules, result.gates.empty() ? common : result.gates, result,
                               base.origin == kName);
    CaseResult* other = is_one_pair ? &candidate.cases.front() : by_name[name_of(result)];
    if (other == nullptr) continue;
    suspend_timings_across_modes(result, *other);
    if (base.origin == kName) match_warmup(result, *other);
    if (candidate.origin == kName) match_warmup(*other, result);
  }
}

std::vector<Gate> st_gates() {
  return {on_every_step(kLoss, 0.02),
          on_every_step(kGradNorm, 0.1),
          {.metric = kStepTime, .margin = 0.05},
          {.metric = kThroughput, .margin = 0.05},
          {.metric = kAllocated, .margin = 0.1, .every_step = true},
          {.metric = kMaxAllocated, .margin = 0.1, .every_step = true},
          {.metric = kPeakMemory, .margin = 0.1}};
}

}  // namespace runbench::mindspeed
