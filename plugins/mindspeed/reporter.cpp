#include "reporter.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "baseline.hpp"
#include "formats/json.hpp"
#include "layout.hpp"
#include "names.hpp"
#include "rules.hpp"
#include "runbench/plugin/warmup.hpp"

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

}  // namespace runbench::mindspeed
