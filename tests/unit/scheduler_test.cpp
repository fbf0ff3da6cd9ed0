// The scheduler's decisions, with an executor that starts no process.
#include "launch/scheduler.hpp"

#include <deque>
#include <future>
#include <set>

#include "support/workspace.hpp"

namespace runbench::test {
namespace {

using launch::Slot;

RunResult failed_with(FailureKind kind) {
  return {.status = kind == FailureKind::cancelled ? Status::incomplete : Status::failed,
          .failure = Failure{kind, "as the test asked"}};
}

/// Returns the results that a test has lined up for a case, and after those a pass.
class FakeExecutor final : public launch::Executor {
 public:
  explicit FakeExecutor(const store::ResultDirectory& directory) : directory_(directory) {}

  std::size_t capacity() const override { return places; }
  bool can_detach() const override { return detaches; }
  void cancel_queued() override { calls.emplace_back("cancel"); }

  Wait start(const launch::Attempt& attempt) override {
    const std::string& id = attempt.slot.point->id;
    if (id == cannot_start) throw Error("the disk is full");
    const bool is_live = live_jobs.erase(id) > 0;
    calls.push_back((is_live ? "follow " : "start ") + id);
    first_devices[id] = attempt.first_device;
    if (!is_live) create_try(attempt.slot);
    if (id != runs_until_stopped) return [result = collect(attempt.slot)] { return result; };
    return [stop = attempt.stop] {
      std::promise<void> stopped;
      const std::stop_callback on_stop(stop, [&] { stopped.set_value(); });
      stopped.get_future().wait();
      return RunResult();
    };
  }

  bool reattach(Slot slot) override { return live_jobs.contains(slot.point->id); }

  RunResult collect(Slot slot) override {
    std::deque<RunResult>& lined_up = results[slot.point->id];
    RunResult result = lined_up.empty() ? RunResult{.status = Status::ok} : lined_up.front();
    if (!lined_up.empty()) lined_up.pop_front();
    result.directory = directory_.last_try(slot)->relative();
    return result;
  }

  void create_try(Slot slot) const {
    directory_.next_try(slot).create(slot.point->plan, "", false);
  }

  std::size_t places = 1;
  bool detaches = false;
  std::map<std::string, std::deque<RunResult>> results;
  std::set<std::string> live_jobs;
  std::string cannot_start;
  std::string runs_until_stopped;
  Words calls;
  std::map<std::string, std::size_t> first_devices;

 private:
  const store::ResultDirectory& directory_;
};

/// A sweep of the cases n=1, n=2 and n=3, which need 1, 2 and 1 devices.
class Scheduling : public Workspace, public Observer {
 protected:
  store::ResultDirectory create_directory() const {
    suite::Sweep sweep{.config = suite::read_config(Value::Map{{"prune", "n"}})};
    for (const int n : {1, 2, 3}) {
      sweep.plan.cases.push_back({"n=" + std::to_string(n),
                                  Value::Map{{"n", n}},
                                  {.commands = {{.argv = {"true"}}}, .devices = n == 2 ? 2 : 1}});
    }
    return store::ResultDirectory::create(path(), sweep, {});
  }

  Slot slot(std::size_t n) const { return {&context.directory.sweep().plan.cases.at(n - 1)}; }
  std::vector<Slot> all() const { return {slot(1), slot(2), slot(3)}; }

  /// With `prune`, each case waits for the one before it in the same batch.
  void run(const std::vector<Slot>& slots, const launch::Scheduler::Checks& checks = {}) {
    scheduler.run(slots, launch::Prerequisites(context.directory), -1, checks);
  }

  Words remaining(bool retry_failed = false) {
    Words ids;
    for (const Slot& left : scheduler.remaining(all(), retry_failed)) ids.push_back(left.point->id);
    return ids;
  }

  void run_finished(const RunLabel& run, const RunResult& /*result*/) override {
    executor.calls.push_back("end " + run.case_id);
  }

  loader::Catalog catalog;
  launch::EventQueue events{*this};
  std::stop_source stop;
  launch::Context context{create_directory(), {}, {}, {}, catalog, events, stop.get_token()};
  FakeExecutor executor{context.directory};
  launch::Scheduler scheduler{context, executor, events};
};

TEST_F(Scheduling, OnePlaceMeansOneRunAtATime) {
  run({slot(3), slot(1)});
  EXPECT_THAT(executor.calls, ElementsAre("start n=3", "end n=3", "start n=1", "end n=1"));
  EXPECT_THAT(remaining(), ElementsAre("n=2"));
}

TEST_F(Scheduling, RunsFillTheExecutorsPlaces) {
  executor.places = 2;
  run({slot(1), slot(3)});
  EXPECT_THAT(Words(executor.calls.begin(), executor.calls.begin() + 2),
              ElementsAre("start n=1", "start n=3"));
}

TEST_F(Scheduling, PackedRunsGetDevicesOfTheirOwn) {
  context.policy.pack = true;
  executor.places = 4;
  run({slot(1), slot(3)});
  EXPECT_EQ(executor.first_devices["n=1"], 0);
  EXPECT_EQ(executor.first_devices["n=3"], 1);
}

TEST_F(Scheduling, OnlyTransientFailuresAreRetried) {
  context.policy.retries = 1;
  executor.results["n=1"] = {failed_with(FailureKind::collective),
                             failed_with(FailureKind::device)};
  executor.results["n=3"] = {failed_with(FailureKind::exit)};
  run({slot(1), slot(3)});
  EXPECT_THAT(executor.calls,
              ElementsAre("start n=1", "end n=1", "start n=1", "end n=1", "start n=3", "end n=3"));
  EXPECT_THAT(scheduler.recover(slot(1))->warnings, ElementsAre(HasSubstr("collective")));
}

TEST_F(Scheduling, CasesAboveOneThatRanOutOfMemoryNeverReachTheExecutor) {
  executor.results["n=2"] = {failed_with(FailureKind::oom)};
  run(all());
  EXPECT_THAT(executor.calls, Not(Contains("start n=3")));
  EXPECT_EQ(scheduler.recover(slot(3))->status, Status::skipped);
}

TEST_F(Scheduling, FailFastCancelsWhatIsQueued) {
  context.policy.fail_fast = true;
  executor.results["n=1"] = {failed_with(FailureKind::exit)};
  run(all());
  EXPECT_THAT(executor.calls, ElementsAre("start n=1", "end n=1", "cancel"));
}

TEST_F(Scheduling, FailFastStopsAtARegression) {
  context.policy.fail_fast = true;
  run(all(), {.has_regressed = [](const PlannedCase& point) { return point.id == "n=2"; }});
  EXPECT_THAT(remaining(), ElementsAre("n=3"));
}

TEST_F(Scheduling, InterruptedRunsRemainAndFailedOnesOnlyOnRequest) {
  executor.results["n=1"] = {failed_with(FailureKind::exit)};
  executor.results["n=2"] = {failed_with(FailureKind::cancelled)};
  run(all());
  EXPECT_THAT(remaining(), ElementsAre("n=2"));
  EXPECT_THAT(remaining(/*retry_failed=*/true), ElementsAre("n=1", "n=2"));
}

TEST_F(Scheduling, AnEarlierJobIsCollectedOrReattachedAndNeverStartedAgain) {
  executor.create_try(slot(2));
  executor.create_try(slot(3));
  executor.live_jobs = {"n=3"};
  run(scheduler.remaining(all()));
  EXPECT_THAT(executor.calls, ElementsAre("follow n=3", "end n=3", "start n=1", "end n=1"));
  EXPECT_THAT(remaining(), IsEmpty());
}

TEST_F(Scheduling, DetachingLeavesTheJobWithoutAResult) {
  context.policy.detach = true;
  executor.runs_until_stopped = "n=1";
  run(all());
  EXPECT_THAT(executor.calls, ElementsAre("start n=1"));
  EXPECT_FALSE(context.directory.last_try(slot(1))->has_result());
}

TEST_F(Scheduling, NothingStartsAfterAStopRequest) {
  stop.request_stop();
  run(all());
  EXPECT_THAT(executor.calls, IsEmpty());
}

TEST_F(Scheduling, AnErrorWaitsForTheRunsBesideIt) {
  executor.places = 2;
  executor.cannot_start = "n=3";
  EXPECT_THROW(run({slot(1), slot(3)}), Error);
  EXPECT_THAT(executor.calls, ElementsAre("start n=1", "end n=1"));
}

TEST_F(Scheduling, AnErrorDoesNotWaitForJobsThatCanRunDetached) {
  executor.places = 2;
  executor.detaches = true;
  executor.runs_until_stopped = "n=1";
  executor.cannot_start = "n=3";
  EXPECT_THROW(run({slot(1), slot(3)}), Error);
  EXPECT_THAT(executor.calls, ElementsAre("start n=1"));
}

}  // namespace
}  // namespace runbench::test
