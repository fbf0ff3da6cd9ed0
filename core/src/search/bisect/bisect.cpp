#include "runbench/bisect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "compare/next_step.hpp"
#include "formats/shell.hpp"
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
#include "store/suite_file.hpp"

namespace runbench {
namespace fs = std::filesystem;
namespace search {

/// What resuming needs besides the suite file and the commits' result directories.
struct BisectRecord {
  std::string directory;
  std::string repository;
  std::string suite_directory;  ///< Where a plugin looks for the files that the suite names.
  std::string good;
  std::string bad;
  int repeat = 1;
  int max_repeat = 0;
};

void fields(auto& io, BisectRecord& self) {
  io("directory", self.directory);
  io("repository", self.repository);
  io("suite_directory", self.suite_directory);
  io("good", self.good);
  io("bad", self.bad);
  io("repeat", self.repeat);
  io("max_repeat", self.max_repeat);
}

namespace {

class Bisector {
 public:
  Bisector(CommitRange& lineage, const BisectRecord& record, SearchContext& context)
      : lineage_(lineage),
        root_(record.directory),
        rounds_(ab_test_rounds({.repeat = record.repeat}, record.max_repeat)),
        context_(context),
        bracket_(lineage.size()) {}

  Bisection search() && {
    const std::optional<BisectTarget> trail = compare_ends();
    if (trail && !was_cut_short_) {
      rounds_.comparisons = static_cast<int>(std::bit_width(lineage_.size())) + 1;
      narrow(*trail);
      if (!was_cut_short_) confirm(*trail);
    }
    for (std::size_t i = bracket_.last_good() + 1; trail && i <= bracket_.first_bad(); ++i)
      found_.suspects.push_back(lineage_.commit(i));
    found_.next = next();
    return std::move(found_);
  }

 private:
  AbTest hold(std::size_t a, std::size_t b, const AbTestSettings& terms) {
    AbTest contest =
        run_ab_test(lineage_.enter(a, root_), lineage_.enter(b, root_), terms, context_);
    was_cut_short_ = contest.was_cut_short;
    return contest;
  }

  MetricChange follow(const BisectTarget& trail, std::size_t a, std::size_t b) {
    const AbTest contest = hold(a, b, {rules_for(trail, rounds_), {}, trail.case_id});
    MetricChange change = read_target(contest.comparison.cases.front(), trail);
    if (has_failed_case(*contest.comparison.base))
      change.note = "the run that it was compared with failed";
    return change;
  }

  std::optional<BisectTarget> compare_ends() {
    Contender& bad = lineage_.enter(bracket_.first_bad(), root_);
    Contender& good = lineage_.enter(0, root_);
    if (set_up_or_abort(good, context_) && set_up_or_abort(bad, context_) && !good.has_runs()) {
      const RevisionPair ends{lineage_.repository(), lineage_.id(0),
                              lineage_.id(bracket_.first_bad())};
      for (const Contender* end : {&good, &bad})
        check_runs_own_revision(*end, root_ / "trees" / end->name(), ends);
      check_build_is_kept(good, bad);
    }
    const std::vector<Gate> gates = ab_test_gates(bad.directory().sweep());
    found_.ends = hold(0, bracket_.first_bad(), {{gates, rounds_}}).comparison;
    std::optional<BisectTarget> trail = clearest_target(found_.ends, gates);
    if (!trail) return trail;
    found_.case_id = trail->case_id;
    found_.metric = trail->gate.metric;
    if (const std::size_t others = count_losses() - 1; others > 0) {
      found_.warnings.push_back(
          fmt::format("the search followed the clearest loss, and {} may have another cause; "
                      "choose with --only "
                      "and --margin METRIC=off",
                      formats::counted(others, "other")));
    }
    return trail;
  }

  std::size_t count_losses() const {
    std::size_t count = 0;
    for (const CaseComparison& judged : found_.ends.cases) {
      for (const auto& [name, change] : judged.metrics)
        count += change.verdict == Verdict::worse && !only_repeats_its_metric(judged, name) ? 1 : 0;
    }
    return count;
  }

  bool must_end_before(std::size_t index) const {
    const bool is_begun = fs::exists(root_ / "commits" / short_id(lineage_.id(index)));
    return context_.stop.stop_requested() || (context_.is_over_budget() && !is_begun);
  }

  void narrow(const BisectTarget& trail) {
    while (const auto index = bracket_.next()) {
      was_cut_short_ = must_end_before(*index);
      if (was_cut_short_) return;
      Bisection::Probe probe{lineage_.commit(*index)};
      context_.observer.note(
          fmt::format("{} left; trying {} {}",
                      formats::counted(bracket_.first_bad() - bracket_.last_good(), "suspect"),
                      short_id(probe.commit.id), probe.commit.subject));
      if (const auto obstacle = lineage_.prepare(*index, root_)) {
        probe.change.note = *obstacle;
        was_cut_short_ = context_.stop.stop_requested();
      } else {
        probe.change = follow(trail, 0, *index);
      }
      if (was_cut_short_) return;
      bracket_.record(*index, probe.change.verdict);
      found_.probes.push_back(std::move(probe));
    }
  }

  /// A commit that was wrongly found good, or a loss that crept in, would blame an innocent one.
  /// Either shows when the two sides of the bracket meet each other.
  void confirm(BisectTarget trail) {
    if (bracket_.last_good() == 0) return;
    trail.gate.margin /= 2;
    const MetricChange step = follow(trail, bracket_.last_good(), bracket_.first_bad());
    if (step.verdict == Verdict::worse) return;
    if (!was_cut_short_) {
      found_.warnings.push_back(fmt::format(
          "{} is not clearly worse than {}, so the loss may have come bit by bit, or earlier",
          short_id(lineage_.id(bracket_.first_bad())),
          short_id(lineage_.id(bracket_.last_good()))));
    }
    bracket_.doubt_last_good();
  }

  NextStep bisect_again(std::string purpose, const std::string& good, const std::string& bad,
                        std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"bisect", comparison::display_path(store::suite_file(root_)),
                                 short_id(good), short_id(bad), "--repository",
                                 comparison::display_path(lineage_.repository().root())});
    return comparison::next_step(std::move(purpose), flags);
  }

  NextStep git_step(std::string purpose, const std::string& arguments) const {
    const std::string repository = comparison::display_path(lineage_.repository().root());
    return {std::move(purpose),
            fmt::format("git {}{}",
                        repository == "." ? "" : "-C " + formats::shell_quote(repository) + ' ',
                        arguments)};
  }

  NextStep next() const {
    if (was_cut_short_)
      return comparison::next_step("to go on", {"resume", comparison::display_path(root_)});
    const std::string& good = lineage_.id(bracket_.last_good());
    const std::string& bad = lineage_.id(bracket_.first_bad());
    const auto is_unsure = [](const Bisection::Probe& probe) {
      return probe.change.verdict == Verdict::unsure;
    };
    if (found_.suspects.size() == 1) return step_into(good, bad);
    if (found_.ends.verdict == Outcome::unsure || std::ranges::any_of(found_.probes, is_unsure)) {
      return bisect_again("to try with more runs", good, bad,
                          {"--max-repeat", std::to_string(3 * rounds_.last)});
    }
    if (!found_.suspects.empty())
      return git_step("to read them", fmt::format("log -p {}..{}", short_id(good), short_id(bad)));
    if (found_.ends.verdict == Outcome::pass)
      return bisect_again("to look for a smaller change", good, bad, {"--margin", "0.5%"});
    return comparison::next_step(
        "to see what failed",
        {"report",
         comparison::display_path(root_ / "commits" /
                                  short_id(has_failed_case(*found_.ends.base) ? good : bad))});
  }

  NextStep step_into(const std::string& good, const std::string& bad) const {
    const GitRepository& repository = lineage_.repository();
    for (const std::string& parent : repository.parents(bad)) {
      const auto fork = parent == good ? std::nullopt : repository.merge_base(good, parent);
      if (fork && fork != parent) return bisect_again("to look inside this merge", *fork, parent);
    }
    return git_step("to read it", "show " + short_id(bad));
  }

  CommitRange& lineage_;
  fs::path root_;
  comparison::Rounds rounds_;
  SearchContext& context_;
  CommitBracket bracket_;
  Bisection found_;
  bool was_cut_short_ = false;
};

Bisection execute_bisect(CommitRange& lineage, const BisectRecord& record, SearchContext& context) {
  return launch::with_errors_as_aborted(
      record.directory, [&] { return Bisector(lineage, record, context).search(); });
}

}  // namespace
}  // namespace search

Bisection bisect(const Suite& suite, const BisectOptions& options, Registry& registry,
                 Observer& observer, const std::stop_token& stop) {
  using namespace search;
  SearchContext context{registry, RelabelingObserver(observer), stop, options.budget};
  const CheckedSuite checked = check_suite(suite, {}, context);
  const suite::Policy& policy = checked.planned.config.policy;
  CommitRange lineage(options.repository.empty() ? repository_of(checked.document, options.bad,
                                                                 loader::catalog_of(registry))
                                                 : named_repository(options.repository),
                      options.good, options.bad, checked.document, context);
  const std::size_t bad = lineage.size() - 1;
  BisectRecord record{.repository = lineage.repository().root(),
                      .suite_directory = formats::base_of(suite.document()),
                      .good = lineage.id(0),
                      .bad = lineage.id(bad),
                      .repeat = policy.repeat,
                      .max_repeat = ab_test_rounds(policy, options.max_repeat).last};
  const auto fill = [&](const fs::path& root) {
    lineage.enter(0, root);
    lineage.enter(bad, root);
    record.directory = root;
    store::write_suite_file(root, checked.document, checked.planned.environment);
    store::write_document(root / store::kBisectFile, record, formats::Durability::machine);
  };
  const store::DirectoryLock lock = start_search(suite, "bisect", context.observer, fill);
  return execute_bisect(lineage, record, context);
}

bool holds_bisect(const fs::path& directory) { return fs::exists(directory / store::kBisectFile); }

Bisection resume_bisect(const fs::path& directory, const ResumeOptions& options, Registry& registry,
                        Observer& observer, const std::stop_token& stop) {
  using namespace search;
  suite::check_resumable(options.overrides);
  const auto record = store::read_document<BisectRecord>(directory / store::kBisectFile);
  if (options.retry_failed || options.max_repeat.value_or(record.max_repeat) != record.max_repeat) {
    throw Error("a bisection keeps its --max-repeat and its failed runs, as its path rests on them",
                "start another between the commits that it has reached");
  }
  const store::DirectoryLock lock = store::lock_existing(directory);
  check_has_not_moved(record.directory, lock.directory);

  SearchContext context{registry, RelabelingObserver(observer), stop, options.budget, options};
  Suite suite(store::read_suite_file(lock.directory, record.suite_directory));
  suite.override_with(options.overrides);
  CommitRange lineage(named_repository(record.repository), record.good, record.bad,
                      suite.document(), context);
  lineage.enter(0, lock.directory);
  return execute_bisect(lineage, record, context);
}

}  // namespace runbench
