// --reuse and resume keep the runs of unchanged code, and no others.
#include <csignal>

#include "cli/python_environments.hpp"

namespace runbench::test {
namespace {

/// The job notes each start in `starts`, outside the project, and leaves outputs inside it.
constexpr const char* kTrainerScript = R"(
import os, shutil, sys, time
import installed, model.layers
try:
    import optional
except ImportError:
    pass
print(sys.argv[1], file=open("../starts", "a"))
output = f"outputs/{time.time_ns()}"
os.makedirs(output)
shutil.copy(__file__, output)
for name in "history.csv", "latest.yaml", "generated.py", output + "/config.json":
    print("#", output, file=open(name, "w"))
print("tps:", open("speed").read())
sys.exit(sys.argv[1] == "b" and not os.path.exists("../fixed"))
)";

class ChangedCode : public PythonEnvironments {
 protected:
  ChangedCode() {
    env["SITE"] = make_environment("venv");
    activate("venv");
    write(env["SITE"] + "/installed.py", "A = 1\n");
    write(env["SITE"] + "/editable.pth", path("library").string());
    write("library/editable.py", "A = 1\n");
    write("repo/train.py", kTrainerScript);
    write("repo/model/layers.py", "A = 1\n");
    write("repo/conf/model.yaml", "width: 1\n");
    write("repo/speed", "100\n");
    write("repo/history.csv", "");
    write("repo/suite.yaml", R"(plugin: command
cwd: .
matrix: {case: [a, b]}
options: {command: [python, train.py, "{case}"], metrics: {throughput: 'tps: (\S+)'}}
)");
  }

  static Words sweep(const Words& flags = {}) {
    return Words{"run", "repo/suite.yaml", "--out", "repo/out"} + flags;
  }
  std::string starts() const { return formats::join(lines("starts"), ""); }
};

struct Edit {
  const char* name;
  const char* change;  ///< Shell text that runs in the project after the first sweep.
  const char* named;   ///< What the refusal names; null if the code stays the same.
  const char* before = "git add .; git commit -qm first";
};

class Edits : public ChangedCode, public ::testing::WithParamInterface<Edit> {};

TEST_P(Edits, DecideWhetherEarlierRunsAreKept) {
  const Edit& edit = GetParam();
  shell(std::string("cd repo; ") + edit.before);
  json_of(sweep(), 3);
  shell(std::string("touch fixed; cd repo; ") + edit.change);
  const Words resume{"resume", "repo/out", "--retry-failed"};
  if (edit.named != nullptr) {
    EXPECT_THAT(refusal(resume), HasSubstr(edit.named));
  } else {
    json_of(resume);
  }
  json_of(sweep({"--reuse"}));
  EXPECT_EQ(starts(), edit.named != nullptr ? "abab" : "abb");
}

constexpr const char* kNoGit = "rm -rf .git";

const Edit kEdits[] = {
    {"Nothing", "true", nullptr},
    {"NothingOutsideGit", "true", nullptr, kNoGit},
    {"OnlyTimes", "touch train.py model/layers.py speed", nullptr},
    {"TheSuite", "echo 'timeout: 1h' >>suite.yaml", nullptr},
    {"NotesAndData", "echo x >NOTES.md; mkdir data; echo x >data/0.json", nullptr},
    {"AnOutputThatOthersWriteToo", "echo x >history.csv", nullptr, "echo y >history.csv"},
    {"OutputsDeleted", "rm -r outputs", nullptr},
    {"OutputsCommitted", "git add .; git commit -qm outputs", nullptr},
    {"ACommit", "echo B=2 >>model/layers.py; git commit -qam second", "layers.py"},
    {"AnUncommittedEdit", "echo '#' >>train.py", "train.py"},
    {"ASecondEditOfTheSameSizeAndTime",
     "cp -p model/layers.py ../old; echo A=3 >model/layers.py; touch -r ../old model/layers.py",
     "layers.py", "git add .; git commit -qm first; echo A=2 >model/layers.py"},
    {"AnUntrackedModule", "echo B=2 >>model/layers.py", "layers.py", "git add train.py"},
    {"AModuleOutsideGit", "echo B=2 >>model/layers.py", "layers.py", kNoGit},
    {"ANewModule", "touch optional.py", "optional.py", kNoGit},
    {"ADeletedModule", "rm optional.py", "optional.py", "touch optional.py"},
    {"AConfiguration", "echo 'depth: 2' >>conf/model.yaml", "model.yaml", kNoGit},
    {"AFileThatTheScriptNames", "echo 50 >speed", "speed", kNoGit},
    {"AnAppendedSetting", "echo B=2 >>settings.env", "settings.env", "echo A=1 >settings.env"},
    {"AModuleInADirectoryThatTheScriptAddsToItsPath", "echo B=2 >>../common/shared.py", "shared.py",
     R"(mkdir ../common; touch ../common/shared.py
        sed -i '2a sys.path.append(os.path.join(sys.path[0], "..", "common"))' train.py)"},
    {"AnInheritedConfiguration", "echo 'depth: 2' >>../base.yaml", "base.yaml",
     "touch ../base.yaml; echo '_base_: ../../base.yaml' >conf/model.yaml; "
     "sed -i '2a CONFIG = \"conf/model.yaml\"' train.py"},
    {"AnInstalledModule", "echo B=2 >>$SITE/installed.py", "installed.py"},
    {"AnUpgrade", "mv $SITE/torch-1.dist-info $SITE/torch-2.dist-info", "package torch",
     "mkdir $SITE/torch-1.dist-info"},
    {"AnEditableInstall", "echo B=2 >>../library/editable.py", "editable.py"},
    {"NothingSinceRelease01", "rm out/code.json", nullptr},
    {"ACommitSinceRelease01", "rm out/code.json; echo 5 >speed; git commit -qam second", "commit"},
    {"AnEditSinceRelease01", "rm out/code.json; echo B=2 >>model/layers.py", "layers.py", kNoGit},
};
INSTANTIATE_TEST_SUITE_P(ChangedCode, Edits, ::testing::ValuesIn(kEdits), kRowName);

TEST_F(ChangedCode, TheResultsNameTheNewCommitAndNoOldCaseComesBack) {
  write("fixed", "");
  commit("");
  json_of(sweep());
  write("repo/speed", "50");
  git({"commit", "-qam", "Slow"});
  EXPECT_EQ(json_of(sweep({"--reuse", "--only", "case=a"}))["provenance"]["git"]["commit"].text(),
            git({"rev-parse", "HEAD"}));
  json_of(sweep({"--reuse"}));
  EXPECT_EQ(starts(), "abab");
}

TEST_F(ChangedCode, AFixIsResumedWhereNoRunPassed) {
  json_of(sweep({"--only", "case=b"}), 3);
  write("repo/train.py", "print('tps: 7')");
  EXPECT_EQ(throughput(json_of({"resume", "repo/out", "--retry-failed"}))["value"], 7);
}

TEST_F(ChangedCode, ReportingAFinishedSweepDoesNotAdoptTheNewCode) {
  write("fixed", "");
  json_of(sweep());
  write("repo/speed", "50");
  EXPECT_EQ(throughput(json_of({"resume", "repo/out"}))["value"], 100);
  EXPECT_EQ(throughput(json_of(sweep({"--reuse"})))["value"], 50);
}

TEST_F(ChangedCode, AnEditDuringARunIsNoOutputOfTheJob) {
  write("model.sh", "echo tps: 100");
  Running running = start_runbench(job("[ $1 = a ] || { touch waiting; sleep 1000; }; . ./model.sh",
                                       {"--matrix", "x=a,b"}, {"{x}"}));
  ASSERT_TRUE(eventually([&] { return fs::exists(path("waiting")); }));
  write("model.sh", "echo tps: 50");
  running.signal(SIGKILL);
  running.wait();
  EXPECT_THAT(refusal({"resume", "out"}), HasSubstr("model.sh"));
}

TEST_F(ChangedCode, ARebuiltProgramIsOtherCode) {
  const Words call = Words{"run", "--out", "out", "--reuse"} + measuring();
  const auto speed = [&](const Words& flags, int code) {
    return throughput(json_of(call + flags + Words{"--", "trainer", "tps: 100"}, code))["value"];
  };
  shell("cp /bin/echo bin/trainer");
  EXPECT_EQ(speed({}, 0), 100);
  EXPECT_EQ(speed({"--setup", "cp /bin/true bin/trainer"}, 3), Value()) << "by a new set-up";
  EXPECT_EQ(speed({"--setup", "cp /bin/echo bin/trainer"}, 0), 100);
  shell("cp /bin/true bin/trainer");
  EXPECT_EQ(speed({}, 3), Value()) << "by the user";
}

TEST_F(ChangedCode, ATuningStartsAfresh) {
  const auto largest = [&](const std::string& limit) {
    Words call = job("echo $1 >>starts; [ $1 -le " + limit +
                         " ] && exec echo tps: $1; echo CUDA out of memory.; exit 1",
                     {"--max", "batch=1..8", "--reuse"}, {"{batch}"});
    call.front() = "tune";
    return json_of(call)["cases"].list().at(0)["largest"];
  };
  EXPECT_EQ(largest("6"), 6);
  const std::string first = starts();
  EXPECT_EQ(largest("6"), 6);
  EXPECT_EQ(starts(), first);
  EXPECT_EQ(largest("3"), 3);
}

TEST_F(ChangedCode, ASearchGoesOnOnlyWithItsOwnCode) {
  write("fixed", "");
  commit("");
  commit("");
  const std::vector<std::pair<Words, std::string>> rows{
      {{"ab", "repo/suite.yaml", "--a", "env.X=1", "--b", "env.X=2"}, "repo/model/layers.py"},
      {{"ab", "repo/suite.yaml", "HEAD~", "HEAD"}, "search/trees/b/model/layers.py"},
      {{"bisect", "repo/suite.yaml", "HEAD~", "HEAD"}, "library/editable.py"},
  };
  for (const auto& [call, file] : rows) {
    runbench(call + Words{"--out", "search", "--budget", "0.001ms", "--only", "case=a", "--margin",
                          "peak_host_memory=off"});
    write(file, "A = 2\n");
    const Finished refused = runbench({"resume", "search"});
    EXPECT_EQ(refused.code, 3) << file;
    EXPECT_THAT(refused.err, HasSubstr(file));
    write(file, "A = 1\n");
    EXPECT_EQ(json_of({"resume", "search"})["verdict"], "pass") << file;
  }
}

TEST_F(ChangedCode, ADataSetIsNotRecorded) {
  for (int i = 0; i < 1500; ++i) write("repo/data/" + std::to_string(i) + ".yaml", "x");
  json_of(sweep({"--only", "case=a"}));
  EXPECT_LT(read_json("repo/out/code.json")["files"].map().size(), 250);
}

}  // namespace
}  // namespace runbench::test
