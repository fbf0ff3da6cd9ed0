#include "search/confirm/old_code.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "formats/tree.hpp"
#include "launch/provenance/inputs.hpp"
#include "loader/contract.hpp"
#include "search/ab/code_checks.hpp"
#include "search/confirm/recorded_settings.hpp"
#include "search/git/work_tree.hpp"
#include "store/stored_document.hpp"
#include "suite/job_environment.hpp"
#include "system/process.hpp"

namespace runbench::search {
namespace fs = std::filesystem;
namespace {

std::string recorded_commit(const Value& provenance) {
  static const RE2 full_id("[0-9a-f]{40}|[0-9a-f]{64}");
  const Value& git = provenance["git"];
  if (!git["commit"].is_scalar() || !RE2::FullMatch(git["commit"].text(), full_id))
    throw Error("the base records no git commit");
  if (git["dirty"] != Value(false)) throw Error("the base was measured with uncommitted changes");
  if (!provenance[store::kInputs]["suite"].is_map()) throw Error("the base records no settings");
  return git["commit"].text();
}

/// A shared file must not be able to name any commit that was ever fetched, such as a fork's.
void check_is_own_commit(const GitRepository& repository, const std::string& commit) {
  if (!repository.find(commit)) {
    const bool is_shallow =
        system::ask_git(repository.root(), {"rev-parse", "--is-shallow-repository"}) == "true";
    throw Error(fmt::format("{} lacks the commit {}",
                            is_shallow ? "this shallow clone" : "the repository",
                            short_id(commit)));
  }
  if (repository.merge_base(commit, "HEAD") == commit) return;
  const auto references =
      system::ask_git(repository.root(), {"for-each-ref", "--count=1", "--contains", commit,
                                          "refs/heads", "refs/tags", "refs/remotes/origin"});
  if (references.value_or("").empty())
    throw Error(fmt::format("the commit {} is on none of your branches", short_id(commit)));
}

/// runbench cannot see which code such a job runs, nor what has changed around it.
void check_runs_on_this_system(const Plan& plan) {
  const Command& trainer = loader::trainer_of(plan);
  if (suite::container_engine(trainer.argv)) throw Error("the jobs run in a container");
  if (!trainer.host.empty()) throw Error("the jobs run on another host");
}

const CaseResult* find_case(const Results& results, const std::string& id) {
  const auto found = std::ranges::find(results.cases, id, &CaseResult::id);
  return found == results.cases.end() ? nullptr : &*found;
}

/// Checks that each suspect would run as it did for the base, which an option that came from a
/// variable can prevent, and that it runs the sweep's own programs.
void check_cases(const suite::Sweep& old, const suite::Sweep& current, const Results& base,
                 const Comparison& comparison) {
  const Results old_cases = store::pending_results(old);
  const Results new_cases = store::pending_results(current);
  check_same_programs(old.plan.setup, current.plan.setup);
  for (const CaseComparison& judged : comparison.cases) {
    const CaseResult* recorded = find_case(base, judged.base_id);
    const CaseResult* before = find_case(old_cases, judged.base_id);
    const CaseResult* after = find_case(new_cases, judged.id);
    if (recorded == nullptr || before == nullptr || after == nullptr) continue;
    const Plan& plan = current.plan.cases[after - new_cases.cases.data()].plan;
    check_runs_on_this_system(plan);
    check_same_programs(old.plan.cases[before - old_cases.cases.data()].plan, plan);
    const auto differences = formats::differences(recorded->settings, before->settings);
    if (!recorded->settings.is_null() && !differences.empty())
      throw Error(fmt::format("its setting '{}' cannot be restored", differences.front().name));
  }
}

std::string checkout_in(const Value& provenance) {
  const Value& checkout = provenance[store::kInputs]["checkout"];
  return checkout.is_string() ? checkout.text() : "";
}

/// Returns whether the jobs seem to have made this change to an untracked file. They have written
/// the file during the sweep, or it is a cache or a configuration file that a run has left behind.
bool is_output(const fs::path& path, const Difference& change, const launch::CodeRecord& record) {
  const auto recorded = record.files.find(path);
  if (recorded == record.files.end()) return !launch::is_code(launch::kind_of(path));
  const launch::RecordedFile& file = recorded->second;
  const auto status = launch::file_status(path);
  if (status && status->modified != file.modified) return true;
  if (!change.base.is_null()) return false;
  return file.is_named() ? file.kind == launch::FileKind::other
                         : file.is_only_nearby() && !launch::is_code(file.kind);
}

GitRepository checkout_of(const Comparison& comparison, const Value& document,
                          SearchContext& context) {
  const Value& head = comparison.candidate->provenance["git"]["commit"];
  if (!head.is_scalar()) throw Error("the jobs' code is not in a git checkout");
  GitRepository repository =
      repository_of(document, head.text(), loader::catalog_of(context.registry));
  if (repository.find("HEAD") != head.text())
    throw Error("the jobs' script is not in the checkout that they run in");
  return repository;
}

}  // namespace

OldCode::OldCode(const Comparison& comparison, const store::ResultDirectory& sweep,
                 SearchContext& context)
    : document_(suite::without(store::read_suite_file(sweep.root(), sweep.root()),
                               &suite::Judging::baseline, &suite::Judging::history)),
      repository_(checkout_of(comparison, document_, context)),
      commit_(recorded_commit(comparison.base->provenance)) {
  check_is_own_commit(repository_, commit_);

  // CI often checks the code out in another place each night.
  Results base = *comparison.base;
  const auto moved = [&](const Value& tree) {
    return with_checkout_moved(tree, checkout_in(base.provenance),
                               checkout_in(comparison.candidate->provenance));
  };
  for (CaseResult& result : base.cases) result.settings = moved(result.settings);
  const Value recorded = moved(base.provenance[store::kInputs]["suite"]);
  const Value described = launch::describe_suite(sweep);
  settings_ = formats::differences(recorded, described);
  document_ = with_recorded_settings(std::move(document_), described, recorded);

  Observer silent;  // The sweep has already given the warnings of its suite.
  const suite::Planned planned =
      suite::plan_sweep(Suite(document_), loader::catalog_of(context.registry), silent);
  check_cases(planned.sweep, sweep.sweep(), base, comparison);
}

suite::Planned OldCode::check_out(const fs::path& tree, SearchContext& context) const {
  repository_.check_out(commit_, tree, context.observer);
  return plan_in_tree(document_, repository_, tree, loader::catalog_of(context.registry),
                      context.observer);
}

void check_runs_old_code(const Variant& old, const fs::path& tree, const fs::path& checkout,
                         const std::string& commit) {
  const GitRepository repository = named_repository(checkout);
  // Uncommitted changes have no commit, and every directory differs from that.
  const std::string current = repository.has_uncommitted_changes() ? "" : "HEAD";
  check_runs_own_revision(old, repository, {commit, tree}, {current, checkout});
}

std::vector<Difference> environment_changes(const Value& before,
                                            const store::ResultDirectory& sweep) {
  const Value now = sweep.provenance();
  std::vector<Difference> changes = store::provenance_differences(before, now);
  // The total memory moves by a few pages with each boot.
  std::erase_if(changes, [](const Difference& change) {
    return change.name.starts_with("git.") || change.name == "host.memory_bytes";
  });
  const auto add = [&](const char* key, const char* noun, const auto& counts) {
    for (Difference& change :
         formats::differences(before[store::kInputs][key], now[store::kInputs][key])) {
      if (!counts(change)) continue;
      change.name = fmt::format("the {} {}", noun, change.name);
      changes.push_back(std::move(change));
    }
  };
  const launch::CodeRecord record = launch::read_code_record(sweep).value_or(launch::CodeRecord());
  add("files", "file", [&](const Difference& change) {
    return !is_output(fs::path(checkout_in(now)) / change.name, change, record);
  });
  const auto always = [](const Difference& /*change*/) { return true; };
  add("variables", "variable", always);
  add("limits", "limit", always);
  return changes;
}

}  // namespace runbench::search
