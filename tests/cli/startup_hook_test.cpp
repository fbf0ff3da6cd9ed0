// The start-up hooks of the probe, of a revision and of the mindspeed plugin, without PyTorch.
#include "cli/python_environments.hpp"
#include "formats/json.hpp"

namespace runbench::test {
namespace {

/// It has what the mindspeed plugin's hook calls, and lacks what the probe needs.
constexpr const char* kStandInTorch = R"(
__version__ = "2.99"
def manual_seed(seed): print("torch seeded with", seed)
def use_deterministic_algorithms(is_on): pass
)";

constexpr const char* kTrainingLog = R"(
for step in range(1, 9):
    print(f" iteration {step}/ 8 | elapsed time per iteration (ms): 5.0 | lm loss: {LOSS:.2E} |")
)";

class StartupHooks : public PythonEnvironments {
 protected:
  StartupHooks() {
    site_ = make_environment("venv");
    activate("venv");
    write(site_ / "torch/__init__.py", kStandInTorch);
    write("theirs/sitecustomize.py", "print('theirs ran')\nANSWER = 'it is theirs'\n");
  }

  Value run_python(const Words& flags, const std::string& program) {
    fs::remove_all(path("out"));
    return run_of(
        json_of(Words{"run", "--out", "out"} + flags + Words{"--", "python", "-c", program}));
  }
  std::string output_of(const Words& flags, const std::string& program) {
    run_python(flags, program);
    return read("out/runs/default/1/train.log");
  }

  /// The trainer's package lies in `src`, and is imported through an editable install.
  void commit_mindspeed_suite(const std::string& loss) {
    write(site_ / "suite.pth", path("repo/src"));
    write("repo/src/megatron/__init__.py", "LOSS = " + loss + kTrainingLog);
    write("repo/shell_scripts/tiny.sh",
          "NPUS_PER_NODE=1\npython -c 'import os, torch, megatron, sitecustomize\n"
          "print(sitecustomize.ANSWER)'\n");
    write("repo/baseline_results/README", "");
    commit("");
  }
  static Words mindspeed(const std::string& command) {
    return {command,       "--plugin=mindspeed", "--root=repo",
            "--devices=0", "--deterministic",    "--out=out"};
  }

  fs::path site_;
};

TEST_F(StartupHooks, AllThreeWorkTogetherAndThenRunTheUsersOwn) {
  env["PYTHONPATH"] = path("theirs");
  commit_mindspeed_suite("1 / 3");
  commit_mindspeed_suite("2 / 3");
  const Finished finished =
      runbench(mindspeed("ab") + Words{"--repository=repo", "--seed=7", "HEAD~", "HEAD"});
  EXPECT_EQ(finished.code, 1) << finished.out << finished.err;
  const std::string log = read("out/a/runs/case=tiny/1/train.log");
  EXPECT_THAT(log, HasSubstr("lm loss: 0.3333333333333333")) << "the revision's, in full precision";
  EXPECT_THAT(log, HasSubstr("torch seeded with 7\ntorch seeded with 42\n"));
  EXPECT_THAT(log, HasSubstr("it is theirs"));
  EXPECT_EQ(log.find("theirs ran"), log.rfind("theirs ran"));
}

TEST_F(StartupHooks, ARunWithAnEarlierReleasesHookIsReused) {
  env["PYTHONPATH"] = path("theirs");
  commit_mindspeed_suite("1 / 3");
  const Words command = mindspeed("run") + Words{"--reuse"};
  runbench(command);
  const std::string file = "out/runs/case=tiny/1/plan.json";
  Value plan = read_json(file);
  Value::List& files = plan.edit("files").edit_list();
  ASSERT_EQ(files.back()["name"], "hook/runbench_hook.py");
  files.pop_back();
  files.back().set("text", R"("""runbench's start-up hook: as release 0.1 wrote it.""")");
  write(file, formats::to_json(plan));
  runbench(command);
  EXPECT_FALSE(fs::exists(path("out/runs/case=tiny/1-try2")));
}

TEST_F(StartupHooks, AJobSeesItsOwnSearchPathAndAnEmptyRunDirectory) {
  env["PYTHONPATH"] = path("theirs");
  const std::string program =
      "import os, sitecustomize, sys; print(sitecustomize.ANSWER, sys.path, "
      "os.listdir('{run_dir}'))";
  EXPECT_EQ(output_of({}, program), output_of({"--no-probe"}, program));
}

TEST_F(StartupHooks, TheProbeIsOnOnlyWhereNothingIsDeclared) {
  const std::string program = "import os; print('tps: 1', 'PYTHONPATH' in os.environ)";
  EXPECT_EQ(output_of({}, program), "tps: 1 True\n");
  EXPECT_EQ(output_of({"--no-probe"}, program), "tps: 1 False\n");
  EXPECT_EQ(output_of(measuring(), program), "tps: 1 False\n");
}

TEST_F(StartupHooks, AProbeThatFailsTurnsItselfOffAndTheReportSaysSo) {
  const std::string program =
      "import importlib.util; importlib.util.find_spec('torch'); import torch; print('went on')";
  const Value run = run_python({}, program);
  EXPECT_EQ(run["status"], "ok");
  EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("the probe turned itself off")));
  EXPECT_EQ(read("out/runs/default/1/train.log"), "went on\n");

  write(site_ / "torch/__init__.py", "__version__ = '1.13.1'");
  EXPECT_THAT(texts(run_python({}, program)["warnings"]), Contains(HasSubstr("2.0 or later")));
}

TEST_F(StartupHooks, ASeedRepeatsAJobAndYieldsToItsOwn) {
  const std::string draw = "print(random.random(), hash('text'))";
  const std::string first = output_of({"--seed", "1"}, "import random;" + draw);
  EXPECT_EQ(output_of({"--seed", "1"}, "import random;" + draw), first);
  EXPECT_NE(output_of({"--seed", "2"}, "import random;" + draw), first);
  EXPECT_NE(output_of({"--seed", "1", "--env", "RANK=1"}, "import random;" + draw), first);
  EXPECT_EQ(output_of({"--seed", "2", "--env", "PYTHONHASHSEED=1"},
                      "import random; random.seed(1);" + draw),
            first);
}

TEST_F(StartupHooks, ARunIsNotReusedWithOtherSettingsOfTheProbe) {
  for (const Words& flags : {Words(), Words(), Words{"--seed=1"}, Words{"--seed=2"},
                             Words{"--probe-loss"}, Words{"--no-probe"}, Words{"--no-probe"}}) {
    json_of(Words{"run", "--out=out", "--reuse"} + flags + Words{"--", "sh", "-c", "echo . >>ran"});
  }
  EXPECT_EQ(lines("ran").size(), 5U);
}

TEST_F(StartupHooks, SettingsThatDidNotReachTheJobAreReported) {
  const Value results =
      json_of({"run", "--seed=1", "--probe-loss", "--", "python", "-I", "-c", ""});
  EXPECT_THAT(texts(run_of(results)["warnings"]), AllOf(Contains(HasSubstr("--seed did not")),
                                                        Contains(HasSubstr("--probe-loss had"))));
}

TEST_F(StartupHooks, SettingsOfAProbeThatIsOffAreRefused) {
  for (const char* flag : {"--seed=1", "--probe-loss"})
    EXPECT_THAT(refusal({"run", "--no-probe", flag, "--", "true"}), HasSubstr("needs the probe"));
}

}  // namespace
}  // namespace runbench::test
