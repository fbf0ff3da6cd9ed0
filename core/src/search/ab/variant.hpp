#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "launch/session.hpp"
#include "runbench/ab.hpp"
#include "search/git/starting_state.hpp"

namespace runbench::search {

/// Forwards events to the user's observer. It drops repeated notes and warnings, because each
/// variant is planned separately. It also relabels runs, because a search starts them one at a
/// time.
class RelabelingObserver final : public Observer {
 public:
  explicit RelabelingObserver(Observer& target) : target_(target) {}

  void set_label(RunLabel label) { label_ = std::move(label); }

  void note(const std::string& message) override {
    if (seen_.insert(message).second) target_.note(message);
  }
  void warning(const std::string& message) override {
    if (seen_.insert(message).second) target_.warning(message);
  }
  void run_started(const RunLabel& run) override { target_.run_started(relabelled(run)); }
  void run_queued(const RunLabel& run, const std::string& job_id) override {
    target_.run_queued(relabelled(run), job_id);
  }
  void run_progressed(const RunLabel& run, const RunProgress& progress) override {
    target_.run_progressed(relabelled(run), progress);
  }
  void run_finished(const RunLabel& run, const RunResult& result) override {
    target_.run_finished(relabelled(run), result);
  }

 private:
  RunLabel relabelled(const RunLabel& run) const {
    return {run.case_id, run.repeat, label_.number, label_.total, label_.variant};
  }

  Observer& target_;
  RunLabel label_;
  std::set<std::string> seen_;
};

/// The state that one call of `ab` or `bisect` shares with its variants.
struct SearchContext {
  Registry& registry;
  RelabelingObserver observer;
  std::stop_token stop;
  std::optional<double> budget;
  ResumeOptions changes;
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

  bool is_over_budget() const {
    return budget &&
           std::chrono::steady_clock::now() - start > std::chrono::duration<double>(*budget);
  }
};

/// One variant of a suite. It owns a result directory, and does its runs on demand.
class Variant {
 public:
  /// Both throw for a problem that would make every run fail. `name` is shown in messages.
  static std::unique_ptr<Variant> create(std::string name, const std::filesystem::path& root,
                                         suite::Planned planned, SearchContext& context);
  static std::unique_ptr<Variant> open(std::string name, const std::filesystem::path& root,
                                       SearchContext& context);

  const std::string& name() const { return name_; }
  launch::Session& session() { return *session_; }
  const store::ResultDirectory& directory() const { return session_->directory(); }
  const suite::Policy& policy() const { return session_->policy(); }
  const system::Environment& environment() const { return session_->environment(); }

  /// Runs the set-up unless it has already passed. Returns its failure, if any.
  std::optional<Failure> set_up();
  /// Returns why the last set-up failed, with an absolute path to its log.
  std::optional<Failure> set_up_failure();

  /// Returns how the code or the environment differs from that of the variant's earlier runs.
  launch::Session::Changes changes() const { return session_->changes(); }
  /// Throws `Aborted` if the jobs' code has changed since the set-up.
  void check_code_is_unchanged() const;
  /// Records the code as it is now as this variant's code. Call this only before the first run.
  void accept_current_code();
  bool has_runs() const;

  /// Makes each run start from the files that this clone has before its first run. A case that
  /// follows another starts from the files that the other left.
  void set_clone(const Clone& clone);

  /// Throws `Aborted` if linked data that the variants' jobs may have used has changed. The check
  /// after each run looks only at a part of a large data set, so call this before a verdict.
  static void check_data_is_unchanged(std::initializer_list<const Variant*> variants);

  /// Returns the cases, with no runs and no provenance.
  Results blank_results() const;

  bool has_stored_next_run(std::size_t case_index);
  /// Returns the case's next run, with the series of `curves`, or nothing if it was interrupted.
  /// The job runs now, unless an earlier call of the search stored its result.
  std::optional<RunResult> next_run(std::size_t case_index, const std::vector<std::string>& curves);

 private:
  Variant(std::string name, std::unique_ptr<launch::Session> session, SearchContext& context)
      : name_(std::move(name)), session_(std::move(session)), context_(context) {}
  launch::Slot next_slot(std::size_t case_index);
  const PlannedCase* leader_of(const PlannedCase& point) const;
  void prepare_run(const Clone& clone, launch::Slot slot) const;
  void finish_run(const Clone& clone, launch::Slot slot, RunResult result) const;

  std::string name_;
  std::unique_ptr<launch::Session> session_;
  SearchContext& context_;
  std::filesystem::path tree_;             ///< It is empty if the variant has no clone.
  std::map<std::size_t, int> runs_taken_;  ///< The number of runs returned, by case.
};

/// A suite that has been validated by planning it in the user's own checkout.
struct CheckedSuite {
  suite::Planned planned;
  Value document;  ///< It has absolute paths, and no baseline.
};

CheckedSuite check_suite(Suite suite, const Value& overrides, SearchContext& context);

/// Seeds the jobs of a bare program with the number of their run, unless the suite has a seed. Both
/// runs of a pair then draw the same random numbers, and the pairs still show how much seeds
/// matter.
void seed_each_pair(suite::Planned& planned);

/// Claims the directory that the suite's `out` names, or a new one, and calls `fill` to write into
/// it. If `fill` throws, its files are removed.
store::DirectoryLock start_search(const Suite& suite, const std::string& default_name,
                                  Observer& observer,
                                  const std::function<void(const std::filesystem::path&)>& fill);

/// Throws if the directory has moved, because its plans name the work trees by absolute paths.
void check_has_not_moved(const std::filesystem::path& began_in, const std::filesystem::path& root);

}  // namespace runbench::search
