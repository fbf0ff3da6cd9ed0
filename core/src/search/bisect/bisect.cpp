#include "runbench/bisect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "compare/next_step.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "launch/session.hpp"
#include "search/ab/code_checks.hpp"
#include "search/ab/compare_variants.hpp"
#include "search/ab/variant.hpp"
#include "search/bisect/commit_range.hpp"
#include "search/bisect/strategy.hpp"
#include "search/git/work_tree.hpp"
#include "store/stored_document.hpp"

namespace runbench {
namespace fs = std::filesystem;
namespace search {

/// The contents of `bisect.json`: what a resume needs besides the suite and the commits' results.
struct BisectRecord {
  std::string directory;
  std::string repository;
  std::string suite_directory;  ///< Where a plugin looks for the files that the suite names.
  std::string good;
  std::string bad;
  int repeat = 1;
  int max_repeat = 0;
};

RUNBENCH_FIELDS(BisectRecord, directory, repository, suite_directory, good, bad, repeat,
                max_repeat);

namespace {

class Bisector {
 public:
  Bisector(CommitRange& commits, const BisectRecord& record, SearchContext& context)
      : commits_(commits),
        root_(record.directory),
        rounds_(ab_test_rounds({.repeat = record.repeat}, record.max_repeat)),
        context_(context),
        bracket_(commits.size()) {}

  Bisection search() && {
    const std::optional<BisectTarget> target = compare_ends();
    if (target && !was_interrupted_) {
      rounds_.comparisons = static_cast<int>(std::bit_width(commits_.size())) + 1;
      narrow(*target);
      if (!was_interrupted_) confirm(*target);
    }
    for (std::size_t i = bracket_.last_good() + 1; target && i <= bracket_.first_bad(); ++i)
      found_.suspects.push_back(commits_.commit(i));
    found_.next = next();
    return std::move(found_);
  }

 private:
  AbTest compare_commits(std::size_t a, std::size_t b, const AbTestSettings& settings) {
    AbTest test = run_ab_test(commits_.variant_of(a, root_), commits_.variant_of(b, root_),
                              settings, context_);
    was_interrupted_ = test.was_interrupted;
    return test;
  }

  MetricChange test_for(const BisectTarget& target, std::size_t a, std::size_t b) {
    const AbTest test = compare_commits(a, b, {rules_for(target, rounds_), {}, target.case_id});
    MetricChange change = judge_target(test.comparison.cases.front(), target);
    if (has_failed_case(*test.comparison.base))
      change.note = "the run that it was compared with failed";
    return change;
  }

  std::optional<BisectTarget> compare_ends() {
    Variant& bad = commits_.variant_of(bracket_.first_bad(), root_);
    Variant& good = commits_.variant_of(0, root_);
    if (set_up_or_abort(good, context_) && set_up_or_abort(bad, context_) && !good.has_runs()) {
      check_build_is_kept(good, bad);
      const Revision first{commits_.id(0), root_ / "trees" / good.name()};
      const Revision last{commits_.id(bracket_.first_bad()), root_ / "trees" / bad.name()};
      check_runs_own_revision(good, commits_.repository(), first, last);
      check_runs_own_revision(bad, commits_.repository(), last, first);
    }
    const std::vector<Gate> gates = ab_test_gates(bad.directory().sweep());
    found_.ends = compare_commits(0, bracket_.first_bad(), {{gates, rounds_}}).comparison;
    std::optional<BisectTarget> target = clearest_target(found_.ends, gates);
    if (!target) return target;
    found_.case_id = target->case_id;
    found_.metric = target->gate.metric;
    if (const std::size_t others = count_regressions() - 1; others > 0) {
      found_.warnings.push_back(
          fmt::format("only the clearest regression was bisected, and {} may have another cause; "
                      "select one with --only and --margin METRIC=off",
                      formats::counted(others, "other")));
    }
    return target;
  }

  std::size_t count_regressions() const {
    std::size_t count = 0;
    for (const CaseComparison& judged : found_.ends.cases) {
      for (const auto& [name, change] : judged.metrics)
        count += change.verdict == Verdict::worse && !only_repeats_its_metric(judged, name) ? 1 : 0;
    }
    return count;
  }

  bool must_end_before(std::size_t index) const {
    const bool is_begun = fs::exists(root_ / "commits" / short_id(commits_.id(index)));
    return context_.stop.stop_requested() || (context_.is_over_budget() && !is_begun);
  }

  void narrow(const BisectTarget& target) {
    while (const auto index = bracket_.next()) {
      was_interrupted_ = must_end_before(*index);
      if (was_interrupted_) return;
      Bisection::Probe probe{commits_.commit(*index)};
      context_.observer.note(
          fmt::format("{} left; trying {} {}",
                      formats::counted(bracket_.first_bad() - bracket_.last_good(), "suspect"),
                      short_id(probe.commit.id), probe.commit.subject));
      if (const auto problem = commits_.prepare(*index, root_)) {
        probe.change.note = *problem;
        was_interrupted_ = context_.stop.stop_requested();
      } else {
        probe.change = test_for(target, 0, *index);
      }
      if (was_interrupted_) return;
      bracket_.record(*index, probe.change.verdict);
      found_.probes.push_back(std::move(probe));
    }
  }

  /// Compares the first bad commit with the last good one, at half the margin. This catches a
  /// commit that was wrongly found good, and a gradual regression, which would both blame the wrong
  /// commit.
  void confirm(BisectTarget target) {
    if (bracket_.last_good() == 0) return;
    target.gate.margin /= 2;
    const MetricChange step = test_for(target, bracket_.last_good(), bracket_.first_bad());
    if (step.verdict == Verdict::worse) return;
    if (!was_interrupted_) {
      found_.warnings.push_back(
          fmt::format("{} is not clearly worse than {}, so the regression may be gradual, or may "
                      "have begun earlier",
                      short_id(commits_.id(bracket_.first_bad())),
                      short_id(commits_.id(bracket_.last_good()))));
    }
    bracket_.retract_last_good();
  }

  NextStep bisect_again(std::string purpose, const std::string& good, const std::string& bad,
                        std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"bisect", comparison::display_path(store::suite_file(root_)),
                                 short_id(good), short_id(bad), "--repository",
                                 comparison::display_path(commits_.repository().root())});
    return comparison::next_step(std::move(purpose), flags);
  }

  NextStep git_step(std::string purpose, std::vector<std::string> argv) const {
    const std::string repository = comparison::display_path(commits_.repository().root());
    if (repository != ".") argv.insert(argv.begin(), {"-C", repository});
    argv.emplace(argv.begin(), "git");
    return comparison::next_command(std::move(purpose), std::move(argv));
  }

  NextStep next() const {
    if (was_interrupted_)
      return comparison::next_step("to continue", {"resume", comparison::display_path(root_)});
    const std::string& good = commits_.id(bracket_.last_good());
    const std::string& bad = commits_.id(bracket_.first_bad());
    const auto is_unsure = [](const Bisection::Probe& probe) {
      return probe.change.verdict == Verdict::unsure;
    };
    if (found_.suspects.size() == 1) return step_for_culprit(good, bad);
    if (found_.ends.verdict == Outcome::unsure || std::ranges::any_of(found_.probes, is_unsure)) {
      return bisect_again("to try with more runs", good, bad,
                          {"--max-repeat", std::to_string(3 * rounds_.last)});
    }
    if (!found_.suspects.empty())
      return git_step("to read the suspect commits",
                      {"log", "-p", short_id(good) + ".." + short_id(bad)});
    if (found_.ends.verdict == Outcome::pass)
      return bisect_again("to look for a smaller change", good, bad, {"--margin", "0.5%"});
    return comparison::next_step(
        "to see what failed",
        {"report",
         comparison::display_path(root_ / "commits" /
                                  short_id(has_failed_case(*found_.ends.base) ? good : bad))});
  }

  NextStep step_for_culprit(const std::string& good, const std::string& bad) const {
    const GitRepository& repository = commits_.repository();
    for (const std::string& parent : repository.parents(bad)) {
      const auto fork = parent == good ? std::nullopt : repository.merge_base(good, parent);
      if (fork && fork != parent) return bisect_again("to look inside this merge", *fork, parent);
    }
    return git_step("to read the commit", {"show", short_id(bad)});
  }

  CommitRange& commits_;
  fs::path root_;
  comparison::Rounds rounds_;
  SearchContext& context_;
  CommitBracket bracket_;
  Bisection found_;
  bool was_interrupted_ = false;
};

Bisection execute_bisect(CommitRange& commits, const BisectRecord& record, SearchContext& context) {
  return launch::with_errors_as_aborted(
      record.directory, [&] { return Bisector(commits, record, context).search(); });
}

}  // namespace
}  // namespace search

Bisection bisect(const Suite& suite, const BisectOptions& options, Registry& registry,
                 Observer& observer, const std::stop_token& stop) {
  using namespace search;
  SearchContext context{registry, RelabelingObserver(observer), stop, options.budget};
  const CheckedSuite checked = check_suite(suite, {}, context);
  const suite::Policy& policy = checked.planned.config.policy;
  CommitRange commits(options.repository.empty() ? repository_of(checked.document, options.bad,
                                                                 loader::catalog_of(registry))
                                                 : named_repository(options.repository),
                      options.good, options.bad, checked.document, context);
  const std::size_t bad = commits.size() - 1;
  BisectRecord record{.repository = commits.repository().root(),
                      .suite_directory = formats::base_of(suite.document()),
                      .good = commits.id(0),
                      .bad = commits.id(bad),
                      .repeat = policy.repeat,
                      .max_repeat = ab_test_rounds(policy, options.max_repeat).last};
  const auto fill = [&](const fs::path& root) {
    commits.variant_of(0, root);
    commits.variant_of(bad, root);
    record.directory = root;
    store::write_suite_file(root, checked.document, checked.planned.environment);
    store::write_document(root / store::kBisectFile, record, formats::Durability::machine);
  };
  const store::DirectoryLock lock = start_search(suite, "bisect", context.observer, fill);
  return execute_bisect(commits, record, context);
}

bool holds_bisect(const fs::path& directory) { return fs::exists(directory / store::kBisectFile); }

Bisection resume_bisect(const fs::path& directory, const ResumeOptions& options, Registry& registry,
                        Observer& observer, const std::stop_token& stop) {
  using namespace search;
  suite::check_resumable(options.overrides);
  const auto record = store::read_document<BisectRecord>(directory / store::kBisectFile);
  if (options.retry_failed || options.max_repeat.value_or(record.max_repeat) != record.max_repeat) {
    throw Error(
        "a bisection cannot change --max-repeat or retry failed runs, because they decided which "
        "commits it tested",
        "start a new bisection between its last good and its first bad commit");
  }
  const store::DirectoryLock lock = store::lock_existing(directory);
  check_has_not_moved(record.directory, lock.directory);

  SearchContext context{registry, RelabelingObserver(observer), stop, options.budget, options};
  Suite suite(store::read_suite_file(lock.directory, record.suite_directory));
  suite.override_with(options.overrides);
  CommitRange commits(named_repository(record.repository), record.good, record.bad,
                      suite.document(), context);
  commits.variant_of(0, lock.directory);
  return execute_bisect(commits, record, context);
}

}  // namespace runbench
