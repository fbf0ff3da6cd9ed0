#include "store/result_directory.hpp"

#include <fmt/format.h>

#include <random>
#include <set>

#include "formats/json.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "loader/contract.hpp"
#include "measure/aggregate.hpp"
#include "measure/metrics.hpp"
#include "measure/planned_rates.hpp"
#include "measure/sources.hpp"
#include "runbench/plugin/scanner.hpp"
#include "store/directory_lock.hpp"
#include "store/run_reader.hpp"
#include "store/stored_document.hpp"
#include "suite/config.hpp"
#include "system/secrets.hpp"

namespace runbench::store {
namespace fs = std::filesystem;
namespace {

constexpr const char* kBaselineFile = "baseline.json";
constexpr const char* kComparisonFile = "comparison.json";

/// Returns the first unused of `NAME.json`, `NAME.2.json` and so on.
fs::path first_unused(const fs::path& root, const std::string& name) {
  fs::path file = root / (name + ".json");
  for (int number = 2; fs::exists(file); ++number)
    file = root / fmt::format("{}.{}.json", name, number);
  return file;
}

std::string first_try(ResultDirectory::Slot slot) {
  if (slot.point == nullptr) return "setup";
  return fmt::format(
      "runs/{}/{}", directory_name(slot.point->id),
      slot.repeat == kProfiledRun ? RunDirectory::kProfiled : std::to_string(slot.repeat));
}

RunResult stored_or_interrupted(const RunDirectory& directory, const Plan& /*plan*/) {
  std::string why = "the run was interrupted, or is still going";
  try {
    if (std::optional<RunResult> result = directory.stored()) return *std::move(result);
    if (fs::exists(directory.ticket_file())) return with_slurm(directory);
  } catch (const NewerFormat&) {
    throw;
  } catch (const Error& error) {
    why = fmt::format("{}: {}", error.where().text(), error.what());
  }
  return {.status = Status::incomplete,
          .failure = Failure{FailureKind::cancelled, why, "'runbench resume' settles it"},
          .directory = directory.relative()};
}

Comparison read_comparison(const fs::path& file) {
  try {
    return read_document<Comparison>(file);
  } catch (const NewerFormat&) {
    throw;
  } catch (const Error& error) {
    throw Error(error.where(), error.what(), "'runbench resume' judges the results again");
  }
}

/// The plans were valid when they were stored, so an invalid plan means that the file is damaged.
void check_stored_plans(const SuitePlan& plans, const fs::path& file) {
  try {
    loader::check_plan(plans.setup, plans.plugin);
    for (const PlannedCase& point : plans.cases) {
      loader::check_plan(point.plan, plans.plugin);
      loader::check_has_trainer(point.plan, plans.plugin);
    }
  } catch (const Error& error) {
    if (!loader::is_plugin_fault(error)) throw;
    throw Error(Location{file}, fmt::format("the file is damaged: it says that {}", error.what()));
  }
}

Results outline_of(const suite::Sweep& sweep) {
  Results results{.plugin = sweep.plan.plugin,
                  .columns = sweep.columns,
                  .ratios = sweep.ratios,
                  .gates = sweep.gates,
                  .best_by = sweep.best_by};
  for (const PlannedCase& point : sweep.plan.cases)
    results.cases.push_back(
        {.id = point.id, .params = point.params, .settings = point.plan.settings});
  return results;
}

}  // namespace

std::string directory_name(const std::string& case_id) {
  constexpr std::size_t kLongest = 120;
  std::string name = case_id.substr(0, kLongest);
  for (char& c : name) {
    if (!scan::is_word(c) && std::string_view("=,.+-").find(c) == std::string_view::npos) c = '_';
  }
  return name == case_id && !name.starts_with('.')
             ? name
             : fmt::format("{}~{:016x}", name, formats::stable_hash(case_id));
}

ResultDirectory::ResultDirectory(fs::path root, suite::Sweep sweep)
    : root_(std::move(root)), sweep_(std::move(sweep)) {}

ResultDirectory ResultDirectory::create(const fs::path& root, suite::Sweep sweep,
                                        const std::optional<Results>& baseline) {
  sweep.config = suite::read_config(suite::without_session_keys(sweep.config.document));
  ResultDirectory directory(root, std::move(sweep));
  const std::string text = json_with_commands(directory.sweep_);
  if (formats::is_too_large_to_read(text)) {
    throw Error(
        fmt::format("the plans are too large for a {} that could be read again", kSweepFile),
        "run the cases in parts, with --only");
  }
  if (is_one(root)) {
    fs::copy_file(root / kSweepFile, first_unused(root, "sweep"));
    directory.supersede_changed_runs();
    fs::remove(root / kComparisonFile);
  }
  if (baseline) write_document(root / kBaselineFile, *baseline);
  formats::write_atomically(root / kSweepFile, text, formats::Durability::machine);
  return directory;
}

/// Adds an empty try after the run. That counts as an interrupted try, so the run is repeated.
void ResultDirectory::supersede(const std::string& first) const {
  const int count = count_tries(first);
  if (count == 0) return;
  const RunDirectory last = try_at(first, count);
  if (fs::is_empty(last.path())) return;
  if (!last.has_result()) last.end_orphans(sweep_.config.policy.grace);
  formats::make_directories(try_at(first, count + 1).path());
}

void ResultDirectory::supersede_set_up() const { supersede(first_try({})); }

void ResultDirectory::supersede_all_runs() const {
  std::set<std::string> runs;
  std::error_code ignored;
  for (const fs::path& tries : fs::directory_iterator(root_ / "runs", ignored)) {
    for (const fs::path& run : fs::directory_iterator(tries, ignored)) {
      const std::string name = run.filename();
      runs.insert("runs" / tries.filename() / name.substr(0, name.find('-')));
    }
  }
  for (const std::string& first : runs) supersede(first);
  fs::rename(root_ / "provenance.json", first_unused(root_, "provenance"), ignored);
  fs::remove(code_file());  // This is last, so a crash before it leaves the change visible.
}

void ResultDirectory::supersede_changed_runs() const {
  const auto check = [&](Slot slot, const Plan& plan) {
    const auto last = last_try(slot);
    if (last && !last->was_planned_as(plan)) supersede(first_try(slot));
  };
  check({}, sweep_.plan.setup);
  for (const PlannedCase& point : sweep_.plan.cases) {
    for (int repeat = kProfiledRun; repeat <= repeats(); ++repeat)
      check({&point, repeat}, point.plan);
  }
}

bool ResultDirectory::is_one(const fs::path& root) { return fs::exists(root / kSweepFile); }

ResultDirectory ResultDirectory::open(const fs::path& root) {
  if (!is_one(root)) {
    throw Error(fmt::format(
        "'{}' is not a result directory: {}", root.string(),
        fs::exists(root) ? fmt::format("it has no {}", kSweepFile) : "it does not exist"));
  }
  auto sweep = read_document_with_commands<suite::Sweep>(root / kSweepFile);
  if (!sweep.config.document.is_map())
    throw Error(Location{root / kSweepFile}, "the file is damaged: it holds no suite");
  sweep.config = suite::read_config(suite::without_invalid_unused_keys(sweep.config.document));
  check_stored_plans(sweep.plan, root / kSweepFile);
  return {fs::canonical(root), std::move(sweep)};
}

void ResultDirectory::load_parsers(loader::Catalog& catalog) const {
  for (const auto& [name, file] : sweep_.plugin_files) catalog.remember(name, file);
  for (const PlannedCase& point : sweep_.plan.cases) {
    for (const ParserChoice& choice : point.plan.reading.parsers) catalog.load(choice.plugin);
    measure::load_parsers_of_sources(point.plan, catalog);
  }
}

RunDirectory ResultDirectory::try_at(const std::string& first, int number) const {
  return {root_, number == 1 ? first : fmt::format("{}-try{}", first, number)};
}

int ResultDirectory::count_tries(const std::string& first) const {
  constexpr int kWidestGap = 4;  // A user may have deleted failed tries.
  int count = 0;
  for (int number = 1; number <= count + kWidestGap; ++number) {
    if (try_at(first, number).exists()) count = number;
  }
  return count;
}

std::optional<RunDirectory> ResultDirectory::last_try(Slot slot) const {
  const std::string first = first_try(slot);
  const int count = count_tries(first);
  return count == 0 ? std::nullopt : std::optional(try_at(first, count));
}

RunDirectory ResultDirectory::next_try(Slot slot) const {
  // Creating the try would bring a part of the directory back.
  check_is_in_place(root_, kSweepFile);
  const std::string first = first_try(slot);
  return try_at(first, count_tries(first) + 1);
}

/// The id lets a history tell apart two sweeps that began in the same second.
void ResultDirectory::add_provenance(const Value& provenance) const {
  std::random_device random;
  Value stored = provenance;
  stored.set("id", fmt::format("{:08x}{:08x}", random(), random()));
  write_document(first_unused(root_, "provenance"), stored);
}

Value ResultDirectory::provenance() const { return read_provenance(root_ / "provenance.json"); }

Value read_provenance(const fs::path& file) {
  try {
    Value provenance = read_versioned(file);
    provenance.erase("format");
    return system::Secrets().redacted_tree(std::move(provenance));
  } catch (const Error&) {
    return {};  // The results are worth having without it.
  }
}

std::optional<Results> ResultDirectory::baseline() const {
  if (!sweep_.config.judging.baseline) return std::nullopt;
  return redacted(read_document<Results>(root_ / kBaselineFile));
}

std::vector<Difference> provenance_differences(const Value& before, const Value& after) {
  if (before.is_null() || after.is_null()) return {};
  std::vector<Difference> differences = formats::differences(before, after);
  std::erase_if(differences, [](const Difference& difference) {
    return difference.name == "started" || difference.name == "id" ||
           difference.name.starts_with("environment.SLURM_JOB_") ||
           difference.name.starts_with(kInputs + std::string("."));
  });
  return differences;
}

Results pending_results(const suite::Sweep& sweep) {
  return redacted(outline_of(sweep), sweep.config.document);
}

std::vector<RunResult> ResultDirectory::runs_of(const PlannedCase& point,
                                                const Reader& read) const {
  std::vector<RunResult> runs;
  for (int repeat = 1; repeat <= repeats() || sweep_.open_ended; ++repeat) {
    const auto directory = last_try({&point, repeat});
    if (!directory && repeat > repeats()) break;
    runs.push_back(directory ? read(*directory, point.plan) : RunResult());
    // Release 0.1 recorded the summaries in the plan alone.
    measure::record_summaries(point.plan.reading.metrics, runs.back().metrics);
  }
  return runs;
}

Results ResultDirectory::results(const Reader& read) const {
  Results results = outline_of(sweep_);
  results.directory = root_;
  results.provenance = provenance();
  const Plan& plan = sweep_.plan.setup;
  // The directory may hold the set-up of an earlier sweep.
  const bool has_setup = !plan.commands.empty() || !plan.files.empty() || !plan.hosts.empty();
  if (const auto setup = last_try({}); setup && has_setup)
    results.setup_failure = read(*setup, plan).failure;
  for (std::size_t i = 0; i < results.cases.size(); ++i)
    results.cases[i].runs = runs_of(sweep_.plan.cases[i], read);
  measure::withhold_unequal_shares(results);
  measure::aggregate(results);
  drop_columns_not_found(results);
  return redacted(std::move(results), sweep_.config.document);
}

void ResultDirectory::drop_columns_not_found(Results& results) const {
  const auto finds_its_metrics = [](const PlannedCase& it) { return it.plan.reading.automatic; };
  if (!std::ranges::all_of(sweep_.plan.cases, finds_its_metrics)) return;
  std::erase_if(results.columns, [&](const std::string& name) {
    return name != measure::kWallTime &&
           std::ranges::none_of(results.cases, [&](const CaseResult& result) {
             return result.metrics.contains(name);
           });
  });
}

Results ResultDirectory::stored_runs() const { return results(stored_or_interrupted); }

CaseResult ResultDirectory::stored_case(const PlannedCase& point) const {
  Results alone{
      .cases = {
          {.id = point.id, .params = point.params, .runs = runs_of(point, stored_or_interrupted)}}};
  measure::aggregate(alone);
  return std::move(redacted(std::move(alone)).cases.front());
}

Results ResultDirectory::stored_results() const {
  Results stored = stored_runs();
  if (!fs::exists(root_ / kComparisonFile)) return stored;
  Results judged = outline_of(sweep_);  // The cases show which ids and paths hold a credential.
  judged.directory = root_;
  judged.comparison = read_comparison(root_ / kComparisonFile);
  stored.comparison = redacted(std::move(judged), sweep_.config.document).comparison;
  return stored;
}

void ResultDirectory::store_summary(const Results& results) const {
  if (results.comparison) write_document(root_ / kComparisonFile, *results.comparison);
  write_results_file(root_ / "results.json", results);
}

}  // namespace runbench::store
