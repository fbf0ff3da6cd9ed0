#include <csignal>

#include "cli/shell_jobs.hpp"
#include "formats/json.hpp"
#include "plugins/log_figures.hpp"

namespace runbench::test {
namespace {

class KilledSupervisor : public ShellJobs {
 protected:
  /// A job that does `first_time` once, with the pids of its forebears at hand, and else passes.
  Words once(const std::string& first_time, const Words& flags = {}) const {
    return job(R"sh(
      echo ran >> ledger; echo tps: 1
      [ -e pids ] && exit
      parent_of() { cut -d' ' -f4 /proc/$1/stat; }
      runner=$PPID; guard=$(parent_of $runner); runbench=$(parent_of $guard)
      echo $$ > pids
      )sh" + first_time,
               Words{"--grace", "100ms"} + flags);
  }

  void expect_resume_passes(std::size_t runs) {
    EXPECT_EQ(run_of(json_of({"resume", "out"}))["status"], "ok");
    EXPECT_EQ(lines("ledger").size(), runs);
    EXPECT_THAT(survivors("pids"), IsEmpty());
  }

  /// Children that ignore SIGTERM in sessions of their own, and are known only by their variable,
  /// only by their output, and only by their parent.
  static constexpr const char* kElusiveChildren = R"sh(
    trap '' TERM
    hide() { setsid "$@" sh -c 'echo $$ >> pids; exec sleep 600' & }
    (hide env >/dev/null 2>&1); (hide env -i); hide env -i >/dev/null 2>&1
    until [ "$(wc -l < pids)" = 4 ]; do sleep 0.01; done
  )sh";
};

TEST_F(KilledSupervisor, EitherHalfLeavesNothing) {
  for (const std::string victim : {"$runner", "$guard"}) {
    const Value results = json_of(once(kElusiveChildren + ("kill -9 " + victim) + "; wait"), 3);
    EXPECT_EQ(run_of(results)["failure"]["kind"], "cancelled") << victim;
    EXPECT_THAT(survivors("pids"), IsEmpty()) << victim;
    fs::remove(path("pids"));
  }
}

TEST_F(KilledSupervisor, AJobThatEndedUnnoticedIsNotRunAgain) {
  Running sweep = start_runbench(once("echo $runner > runner; kill -STOP $runner"));
  ASSERT_TRUE(eventually([&] { return !lines("runner").empty() && survivors("pids").empty(); }));
  ::kill(std::stoi(read("runner")), SIGKILL);
  EXPECT_EQ(sweep.wait().code, 0);
  expect_resume_passes(1);
}

TEST_F(KilledSupervisor, AJobIsKeptIfBothHalvesDieWhileEndingItsStrays) {
  json_of(once(R"sh(
    (trap 'trap - TERM; kill -9 $guard $runner' TERM; touch ready; while :; do sleep 0.01; done) &
    echo $! >> pids
    until [ -e ready ]; do sleep 0.01; done)sh",
               {"--grace", "1m"}));
  expect_resume_passes(1);
}

class Terminations : public ShellJobs {
 protected:
  /// Runs the script with dash, after the definitions of a trainer and of a helper.
  std::string ending_of(const std::string& script, const std::string& shell = "dash") {
    const Words command{shell, "-c", kDefinitions + script};
    write("helper.sh", kHelper);
    const Words flags{"--plugin", "command", "--metric", "throughput=tps: (\\d+)", "--format=json"};
    const std::string results = runbench(flags + Words{"--"} + command).out;
    return ending(run_of(formats::parse_json(results, "results")));
  }

  static constexpr const char* kDefinitions = R"sh(
    train() { echo tps: 1; }
    train_and_be_ended() { sh -c 'echo tps: 1; kill $$'; }
    start_helper() { rm -f ready; sh helper.sh "$1" & until [ -e ready ]; do sleep 0.01; done; }
  )sh";

  /// It prints its argument when it gets SIGTERM, and takes a moment to end.
  static constexpr const char* kHelper = R"sh(
    trap 'echo $1; sleep 0.1; trap - TERM; kill $$' TERM
    touch ready; while :; do sleep 0.01 & wait; done
  )sh";
};

TEST_F(Terminations, AReportThatTheSupervisorCausedDoesNotFailTheRun) {
  EXPECT_EQ(ending_of("start_helper Terminated; train"), "ok");
}

TEST_F(Terminations, AnEndedTrainerFailsWhateverItsScriptLeavesBehind) {
  EXPECT_EQ(ending_of("train_and_be_ended; true"), "exit");
  EXPECT_EQ(ending_of("sleep 60 & train_and_be_ended; true"), "exit");
  EXPECT_EQ(ending_of("start_helper Terminated; train_and_be_ended; true"), "exit");
}

TEST_F(Terminations, AScriptMayEndItsHelpers) {
  EXPECT_EQ(ending_of("start_helper; train; kill $!"), "ok");
  EXPECT_EQ(ending_of("start_helper; train; kill $!; wait"), "ok");
  EXPECT_EQ(ending_of("start_helper; train; kill $!; wait $! 2>/dev/null; true"), "ok");
  EXPECT_EQ(ending_of("start_helper; train; kill $!; wait $!; true", "bash"), "ok");
}

TEST_F(Terminations, AnEndedHelperDoesNotExcuseAnEndedTrainer) {
  const std::string start = "start_helper; train_and_be_ended; ";
  EXPECT_EQ(ending_of(start + "kill $!; wait $!; true"), "exit") << "two reports";
  EXPECT_EQ(ending_of(start + "kill $!; wait $! 2>/dev/null; true"), "exit") << "a silent wait";
  EXPECT_EQ(ending_of(start + "if false; then\nkill $!; wait $!; fi"), "exit") << "an unused wait";
  EXPECT_EQ(ending_of("true & train_and_be_ended; kill $!; wait $!; true"), "exit")
      << "a helper that had already exited";
}

TEST_F(KilledSupervisor, RunbenchEndsWhatBothHalvesLeave) {
  json_of(once(std::string(kElusiveChildren) + "kill -9 $guard $runner; wait"), 3);
  EXPECT_THAT(survivors("pids"), IsEmpty());
  expect_resume_passes(2);
}

// They are stopped first, so that none can act on the death of another.
constexpr const char* kKillAllThree =
    "kill -STOP $runbench $guard $runner; kill -9 $runbench $runner $guard; wait";

TEST_F(KilledSupervisor, WithRunbenchDeadTooTheJobsGroupIsStillSignalled) {
  const Words call = once(std::string("sleep 600 & echo $! >> pids; ") + kKillAllThree);
  EXPECT_EQ(runbench(call).code, 128 + SIGKILL);
  EXPECT_TRUE(eventually([&] { return survivors("pids").empty(); }));
  expect_resume_passes(2);
}

TEST_F(KilledSupervisor, ResumeEndsTheRestAndNothingElse) {
  EXPECT_EQ(runbench(once(std::string(kElusiveChildren) + kKillAllThree)).code, 128 + SIGKILL);
  const Running reader = start({"tail", "-f", "out/runs/default/1/train.log"});
  fs::copy(path("out"), path("copy"), fs::copy_options::recursive);
  json_of({"resume", "copy"});
  EXPECT_EQ(survivors("pids").size(), 4);
  expect_resume_passes(3);
  EXPECT_TRUE(is_alive(reader.pid()));
}

}  // namespace
}  // namespace runbench::test
