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

namespace runbench::search {

/// Passes events on. Variants are planned alike, so it says each warning only once; and a search
/// starts runs one by one, so it gives them the search's own labels.
class RelabelingObserver final : public Observer {
 public:
  explicit RelabelingObserver(Observer& audience) : audience_(audience) {}

  void announce_as(RunLabel label) { label_ = std::move(label); }

  void note(const std::string& message) override;
  void warning(const std::string& message) override;
  void run_started(const RunLabel& run) override;
  void run_queued(const RunLabel& run, const std::string& job_id) override;
  void run_progressed(const RunLabel& run, const RunProgress& progress) override;
  void run_finished(const RunLabel& run, const RunResult& result) override;

 private:
  RunLabel relabelled(const RunLabel& run) const;

  Observer& audience_;
  RunLabel label_;
  std::set<std::string> said_;
};

/// What one call of `ab` or `bisect` works with.
struct SearchContext {
  Registry& registry;
  RelabelingObserver observer;
  std::stop_token stop;
  std::optional<double> budget;
  ResumeOptions changes;
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

  bool is_over_budget() const;
};

/// One variant of a suite, as a result directory whose runs are done on demand.
class Contender {
 public:
  /// Both throw for what would make every run fail. `name` is for messages.
  static std::unique_ptr<Contender> create(std::string name, const std::filesystem::path& root,
                                           suite::Planned planned, SearchContext& context);
  static std::unique_ptr<Contender> open(std::string name, const std::filesystem::path& root,
                                         SearchContext& context);

  const std::string& name() const { return name_; }
  const store::ResultDirectory& directory() const { return session_->directory(); }
  const suite::Policy& policy() const { return session_->policy(); }
  const system::Environment& environment() const { return session_->environment(); }

  /// Does the set-up unless it has passed before, and returns why it failed.
  std::optional<Failure> set_up();
  /// Why the last set-up failed. The failure's file is a whole path.
  std::optional<Failure> set_up_failure();

  /// Throws `Aborted` if the jobs would run other code than they did after the set-up.
  void check_code_is_unchanged() const;
  /// Before any run, takes the code as it is now for the variant's own.
  void accept_current_code();
  bool has_runs() const;

  /// The cases, with no runs and no provenance.
  Results blank_results() const;

  bool has_stored_next_run(std::size_t case_index);
  /// The case's next run, with the series of `curves`. It is done now unless an earlier call of the
  /// search stored it. Nothing if it was interrupted.
  std::optional<RunResult> next_run(std::size_t case_index, const std::vector<std::string>& curves);

 private:
  Contender(std::string name, std::unique_ptr<launch::Session> session, SearchContext& context)
      : name_(std::move(name)), session_(std::move(session)), context_(context) {}
  launch::Slot next_slot(std::size_t case_index);

  std::string name_;
  std::unique_ptr<launch::Session> session_;
  SearchContext& context_;
  std::map<std::size_t, int> runs_taken_;  ///< By case.
};

/// A suite that has been checked by planning it in the user's own checkout.
struct CheckedSuite {
  suite::Planned planned;
  Value document;  ///< Anchored, and with no baseline.
};

CheckedSuite check_suite(Suite suite, const Value& overrides, SearchContext& context);

/// Takes the directory that the suite's `out` names, or a new one, and lets `fill` write into it.
/// If that throws, what it wrote is removed.
store::DirectoryLock start_search(const Suite& suite, const std::string& default_name,
                                  Observer& observer,
                                  const std::function<void(const std::filesystem::path&)>& fill);

/// Plans name their work trees by whole paths, so a search cannot go on in another place.
void check_has_not_moved(const std::filesystem::path& began_in, const std::filesystem::path& root);

}  // namespace runbench::search
