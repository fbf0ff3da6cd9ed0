#include "runbench/ab.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "api/api.hpp"
#include "compare/next_step.hpp"
#include "compare/slowdown.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "launch/session.hpp"
#include "measure/sources.hpp"
#include "runbench/compare.hpp"
#include "search/ab/code_checks.hpp"
#include "search/ab/compare_variants.hpp"
#include "search/ab/variant.hpp"
#include "search/git/work_tree.hpp"
#include "search/profile/profiled_runs.hpp"
#include "store/stored_document.hpp"

namespace runbench {
namespace fs = std::filesystem;
namespace search {

/// The contents of `ab.json`: what a resume needs besides the two result directories.
struct AbRecord {
  std::string directory;
  std::string repository;  ///< Empty unless the variants are revisions.
  std::string commit_a;
  std::string commit_b;        ///< Empty if B is a snapshot that differs from every commit.
  bool can_bisect = false;     ///< Only the commits differ, and B descends from A.
  bool has_one_build = false;  ///< Both have the same commit and the same set-up.
  Value ignored;
  int repeat = 1;
  int max_repeat = 0;
};

RUNBENCH_FIELDS(AbRecord, directory, repository, commit_a, commit_b, can_bisect, has_one_build,
                ignored, repeat, max_repeat);

namespace {

struct Variants {
  std::unique_ptr<Variant> a;
  std::unique_ptr<Variant> b;
};

/// Returns the parameters that the pairing ignores: those that a variant sets, and the suite's own
/// `ignore`.
Value ignored_parameters(const AbOptions& options, const suite::Sweep& a, const suite::Sweep& b) {
  Value::List names = b.config.judging.ignore;
  for (const AbOptions::Variant* variant : {&options.a, &options.b}) {
    for (const auto section : {&suite::Config::options, &suite::Config::matrix}) {
      for (const std::string& name : formats::keys_of(variant->overrides[suite::key_of(section)])) {
        const auto has_it = [&](const PlannedCase& point) {
          return point.params.find(name) != nullptr;
        };
        if (std::ranges::any_of(a.plan.cases, has_it) || std::ranges::any_of(b.plan.cases, has_it))
          names.emplace_back(name);
      }
    }
  }
  return names;
}

void check_cases_pair_up(const suite::Sweep& a, const suite::Sweep& b, const Value& ignored) {
  const Results base = store::pending_results(a);
  const Results candidate = store::pending_results(b);
  std::vector<std::string> problems;
  comparison::pair_cases(base, candidate, ignored, problems);
  if (problems.empty()) return;
  throw Error("the cases of A and B do not pair up: " + problems.front(),
              "to compare two values of a parameter that the suite sweeps, give one with --a and "
              "the other with --b");
}

/// Before the first run, refuses sides that are meant to differ and would run the same code.
void check_variants_differ(Variant& a, Variant& b, const AbRecord& record, const fs::path& root) {
  if (record.has_one_build) {
    a.accept_current_code();
  } else {
    check_build_is_kept(a, b);
  }
  if (record.commit_a != record.commit_b) {
    const GitRepository repository = named_repository(record.repository);
    const Revision first{record.commit_a, root / "trees/a"};
    const Revision second{record.commit_b, root / "trees/b"};
    check_runs_own_revision(a, repository, first, second);
    check_runs_own_revision(b, repository, second, first);
  } else if (record.repository.empty()) {
    check_imports_are_own(a, b);
    check_imports_are_own(b, a);
  }
}

/// Returns whether a case got slower, and the probe can see the steps of the jobs.
bool can_profile(const Comparison& comparison) {
  const auto is_slower = [](const CaseComparison& judged) {
    return comparison::speed_with(Verdict::worse, judged).has_value();
  };
  const auto was_probed = [](const CaseResult& result) {
    return std::ranges::any_of(result.metrics, [](const auto& figure) {
      return figure.second.source == measure::kFromProbe;
    });
  };
  return std::ranges::any_of(comparison.cases, is_slower) &&
         std::ranges::any_of(comparison.candidate->cases, was_probed);
}

NextStep step_after_ab(const AbTest& test, const AbRecord& record, const fs::path& root) {
  const std::string directory = comparison::display_path(root);
  const Outcome verdict = test.comparison.verdict;
  if (test.was_interrupted) return comparison::next_step("to continue", {"resume", directory});
  if (verdict == Outcome::unsure) {
    const int runs = comparison::runs_to_advise(test.comparison, 2 * record.max_repeat);
    return comparison::next_step("to give the unsure cases more runs",
                                 {"resume", directory, "--max-repeat", std::to_string(runs)});
  }
  if (verdict == Outcome::pass) {
    return comparison::next_step("to make B the baseline",
                                 {"baseline", directory, "-o", "baseline.json"});
  }
  if (verdict == Outcome::incomplete &&
      (has_failed_case(*test.comparison.base) || has_failed_case(*test.comparison.candidate)))
    return comparison::next_step("to try the failed runs again",
                                 {"resume", directory, "--retry-failed"});
  if (verdict == Outcome::regression && record.can_bisect) {
    return comparison::next_step(
        "to find the commit",
        {"bisect", comparison::display_path(store::suite_file(root)), short_id(record.commit_a),
         short_id(record.commit_b), "--repository", comparison::display_path(record.repository)});
  }
  if (verdict == Outcome::regression && can_profile(test.comparison))
    return comparison::next_step("to name what grew", {"resume", directory, "--profile"});
  return comparison::next_step("to see each run", {"report", directory, "-o", "ab.html"});
}

/// Stores the verdict in B's directory, as a run with A as its baseline would.
void store_verdict(Comparison& comparison, const Variants& variants, SearchContext& context) {
  for (const Variant* variant : {variants.a.get(), variants.b.get()}) {
    Results results = variant->directory().stored_runs();
    if (variant == variants.b.get()) results.comparison = comparison;
    variant->directory().store_summary(results);
    api::write_result_files(results, context.registry, context.observer);
  }
  write_comparison_files(comparison, variants.b->directory().root(), context.registry,
                         context.observer);
  auto judged = std::make_shared<Results>(*comparison.candidate);
  judged->comparison = comparison;
  comparison.candidate = std::move(judged);
}

Comparison execute_ab(const Variants& variants, const AbRecord& record, const fs::path& root,
                      SearchContext& context) {
  return launch::with_errors_as_aborted(root, [&] {
    Variant& a = *variants.a;
    Variant& b = *variants.b;
    if (!record.repository.empty()) {
      a.set_clone({root / "trees/a", record.repository});
      b.set_clone({root / "trees/b", record.repository});
    }
    if (set_up_or_abort(a, context) && set_up_or_abort(b, context) && !a.has_runs())
      check_variants_differ(a, b, record, root);
    const InterleavedTestRules rules{ab_test_gates(b.directory().sweep()),
                                     ab_test_rounds({.repeat = record.repeat}, record.max_repeat),
                                     b.policy().fail_fast};
    AbTest test = run_ab_test(a, b, {rules, record.ignored}, context);
    test.comparison.next = step_after_ab(test, record, root);
    store_verdict(test.comparison, variants, context);
    if (b.policy().profile && !test.was_interrupted &&
        profile_regressions(a, b, test.comparison, context)) {
      test.comparison.next =
          comparison::next_step("to see the whole step", {"why", comparison::display_path(root)});
      store_verdict(test.comparison, variants, context);
    }
    return std::move(test.comparison);
  });
}

/// Resolves the variants' revisions into the record. Returns their repository, if they have
/// revisions.
std::optional<GitRepository> find_revisions(const AbOptions& options, const Value& document,
                                            AbRecord& record, SearchContext& context) {
  if (options.a.revision.empty() && !options.b.revision.empty())
    throw Error("only B has a revision", "name one for A too, or for neither");
  if (options.a.revision.empty()) return std::nullopt;
  const bool has_two = !options.b.revision.empty();
  GitRepository repository =
      options.repository.empty()
          ? repository_of(document, has_two ? options.b.revision : options.a.revision,
                          loader::catalog_of(context.registry))
          : named_repository(options.repository);
  record.repository = repository.root();
  record.commit_a = repository.resolve(options.a.revision);
  record.commit_b = repository.resolve(has_two ? options.b.revision : "HEAD");
  record.can_bisect = options.a.overrides == options.b.overrides &&
                      repository.chain(record.commit_a, record.commit_b).size() > 2;
  if (has_two && repository.has_uncommitted_changes())
    context.observer.warning("the checkout has uncommitted changes, which are in neither revision");
  return repository;
}

/// Makes the clones of both sides. If B is the working tree, this returns its new files.
FileNames make_clones(const GitRepository& repository, const AbOptions& options,
                      const fs::path& trees, AbRecord& record, Observer& observer) {
  FileNames new_files;
  if (!options.b.revision.empty()) {
    repository.check_out(record.commit_b, trees / "b", observer);
  } else if (repository.snapshot(new_files = find_new_files(repository), trees / "b", observer)) {
    record.commit_b.clear();
    record.can_bisect = record.has_one_build = false;
  } else if (record.commit_a == record.commit_b && options.a.overrides == options.b.overrides) {
    observer.warning(fmt::format("the working tree equals '{}', so both sides run the same code",
                                 options.a.revision));
  }
  repository.check_out(record.commit_a, trees / "a", observer);
  return new_files;
}

/// Says how many whole trainings may run, since an unmodified script may train for days.
void announce_full_trainings(const suite::Planned& planned, const AbRecord& record,
                             Observer& observer) {
  const std::vector<PlannedCase>& cases = planned.sweep.plan.cases;
  if (planned.config.max_steps) return;
  const comparison::Rounds rounds = ab_test_rounds({.repeat = record.repeat}, record.max_repeat);
  std::string count = std::to_string(2 * std::ssize(cases) * rounds.first);
  if (rounds.last > rounds.first)
    count += fmt::format(" to {}", 2 * std::ssize(cases) * rounds.last);
  observer.note(
      fmt::format("this runs {} full trainings; --max-steps N ends each one after N steps", count));
}

}  // namespace
}  // namespace search

Comparison ab(const Suite& suite, const AbOptions& options, Registry& registry, Observer& observer,
              const std::stop_token& stop) {
  using namespace search;
  SearchContext context{registry, RelabelingObserver(observer), stop, options.budget};
  CheckedSuite a = check_suite(suite, options.a.overrides, context);
  CheckedSuite b = check_suite(suite, options.b.overrides, context);
  const suite::Policy policy = b.planned.config.policy;
  AbRecord record{.ignored = ignored_parameters(options, a.planned.sweep, b.planned.sweep),
                  .repeat = policy.repeat,
                  .max_repeat = ab_test_rounds(policy, options.max_repeat).last};
  check_cases_pair_up(a.planned.sweep, b.planned.sweep, record.ignored);
  const auto repository = find_revisions(options, b.document, record, context);
  if (!repository && options.a.overrides != options.b.overrides)
    check_jobs_differ(a.planned, b.planned);
  record.has_one_build =
      record.commit_a == record.commit_b &&
      detail::encode(a.planned.sweep.plan.setup) == detail::encode(b.planned.sweep.plan.setup);
  if (options.b.revision.empty() != options.a.revision.empty() ||
      b.planned.sweep.plan.cases.front().plan.reading.automatic)
    announce_full_trainings(b.planned, record, context.observer);

  Variants variants;
  const auto fill = [&](const fs::path& root) {
    store::write_suite_file(root, b.document, b.planned.environment);
    const FileNames new_files =
        repository ? make_clones(*repository, options, root / "trees", record, context.observer)
                   : FileNames();
    const auto enter = [&](const char* name, CheckedSuite& side) {
      const std::string folder = formats::lower_case(name);
      if (repository) {
        side.planned =
            plan_in_tree(side.document, *repository, root / "trees" / folder,
                         loader::catalog_of(registry), context.observer, {.new_files = new_files});
      }
      seed_each_pair(side.planned);
      return Variant::create(name, root / folder, std::move(side.planned), context);
    };
    variants = {enter("A", a), enter("B", b)};
    record.directory = root;
    store::write_document(root / store::kAbFile, record, formats::Durability::machine);
  };
  const store::DirectoryLock lock = start_search(suite, "ab", context.observer, fill);
  return execute_ab(variants, record, lock.directory, context);
}

bool holds_ab(const fs::path& directory) { return fs::exists(directory / store::kAbFile); }

Comparison resume_ab(const fs::path& directory, const ResumeOptions& options, Registry& registry,
                     Observer& observer, const std::stop_token& stop) {
  using namespace search;
  suite::check_resumable(options.overrides);
  auto record = store::read_document<AbRecord>(directory / store::kAbFile);
  const store::DirectoryLock lock = store::lock_existing(directory);
  const fs::path& root = lock.directory;
  if (!record.repository.empty()) check_has_not_moved(record.directory, root);

  SearchContext context{registry, RelabelingObserver(observer), stop, options.budget, options};
  const Variants variants{Variant::open("A", root / "a", context),
                          Variant::open("B", root / "b", context)};
  record.max_repeat = ab_test_rounds({}, options.max_repeat.value_or(record.max_repeat)).last;
  store::write_document(root / store::kAbFile, record);
  return execute_ab(variants, record, root, context);
}

}  // namespace runbench
