#include "cli/shell_jobs.hpp"

namespace runbench::test {
namespace {

using UnusedFlags = ShellJobs;

const Words kRate{"--plugin", "command", "--metric", "throughput=tps: (\\S+)"};

TEST_F(UnusedFlags, RunPlanAndDoctorRefuseAFlagThatTheRunWouldIgnore) {
  write("ssh_config", "");
  const std::vector<Words> rows{
      {"--no-confirm"},
      {"--confirm-budget", "1h"},
      {"--strict"},
      {"--subset"},
      {"--ignore", "batch"},
      {"--slurm", "partition=gpu", "--executor", "local"},
      {"--ssh-config", "ssh_config"},
      {"--reuse"},
  };
  for (const Words& flags : rows) {
    for (const Words& command :
         {Words{"run"}, Words{"run", "--dry-run"}, Words{"plan"}, Words{"doctor"}}) {
      const Finished finished = runbench(command + kRate + flags + Words{"--", "touch", "ran"});
      EXPECT_EQ(finished.code, 2) << command.back() << ' ' << flags.front();
      EXPECT_THAT(finished.out + finished.err,
                  AllOf(HasSubstr(flags.front()), HasSubstr("this flag has no effect")));
    }
  }
  EXPECT_FALSE(fs::exists(path("ran")));
}

TEST_F(UnusedFlags, TheSameFlagsAreAcceptedWithABaseline) {
  ASSERT_EQ(runbench(job("echo tps: 100")).code, 0);
  fs::rename(path("out"), path("base"));
  const Words arguments = job("echo tps: 100", {"--baseline", "base", "--strict", "--subset"});
  EXPECT_EQ(runbench(Words{"plan"} + Words(arguments.begin() + 1, arguments.end())).code, 0);
  EXPECT_EQ(runbench(arguments).code, 0);
}

TEST_F(UnusedFlags, ASuiteMayHoldKeysForOtherCommands) {
  write("suite.yaml",
        "plugin: command\noptions: {command: [echo, hello], step_pattern: '(\\d+)'}\nstrict: "
        "true\nconfirm: false\n"
        "ignore: [batch]\nslurm: {partition: gpu}\nexecutor: slurm\n");
  for (const char* command : {"run", "plan", "doctor"})
    EXPECT_EQ(runbench({command, "suite.yaml", "--executor", "local"}).code, 0) << command;
}

TEST_F(UnusedFlags, AMarginWithoutABaselineIsKeptForALaterComparison) {
  ASSERT_EQ(runbench(job("echo tps: 100")).code, 0);
  fs::rename(path("out"), path("base"));
  ASSERT_EQ(runbench(job("echo tps: 95", {"--margin", "10%"})).code, 0);
  EXPECT_EQ(runbench({"compare", "base", "out"}).code, 0);
}

TEST_F(UnusedFlags, OtherCommandsRefuseThemToo) {
  ASSERT_EQ(runbench(job("echo tps: 100")).code, 0);
  write("a.log", "tps: 100\n");
  const std::vector<std::pair<Words, std::string>> rows{
      {Words{"parse", "a.log", "--gpus", "2"} + kRate, "--gpus"},
      {{"parse", "a.log", "--plugin", "torchtitan", "--steps", "9"}, "--steps"},
      {{"parse", "a.log", "--plugin", "fms", "--threshold-ratio", "0.2"}, "--threshold-ratio"},
      {{"compare", "a.log", "a.log", "--plugin", "tft", "--epochs", "2"}, "--epochs"},
      {Words{"compare", "out", "out"} + kRate, "--metric"},
      {{"compare", "out", "out", "--out", "files"}, "--out"},
      {Words{"baseline", "out"} + kRate, "--metric"},
      {Words{"history", "add", "out", "--db", "h.db"} + kRate, "--metric"},
      {{"parse", "a.log", "--plugin", "command", "--parser", "tft", "--step-pattern", "(\\d+)"},
       "--step-pattern"},
      {{"--plugin", "command", "--parser", "tft", "--step-pattern", "(\\d+)", "--", "true"},
       "--step-pattern"},
      {{"doctor", "--timeout", "1m"}, "--timeout"},
      {Words{"ab", "--a", "env.X=1", "--b", "env.X=2", "--repository", "."} + kRate +
           Words{"--", "true"},
       "--repository"},
  };
  for (const auto& [arguments, flag] : rows)
    EXPECT_THAT(refusal(arguments), AllOf(HasSubstr(flag), HasSubstr("this flag has no effect")));
}

}  // namespace
}  // namespace runbench::test
