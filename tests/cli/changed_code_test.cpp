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
    {"SettingsThatEachRunSaves", "echo x >latest.yaml", nullptr, "echo y >latest.yaml"},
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
    {"AFileThatNothingNames", "echo 2 >conf/a.txt", "a.txt", "rm -rf .git; echo 1 >conf/a.txt"},
    {"AnIgnoredFileThatGrows", "echo 2 >>table.tsv", "table.tsv",
     "echo table.tsv >.gitignore; echo 1 >table.tsv; git add .; git commit -qm first"},
    {"ANamedFileThatGrows", "echo >>speed", "speed", kNoGit},
    {"LargeData", "printf x | dd of=x.npy conv=notrunc", "x.npy", "truncate -s 9M x.npy"},
    {"OneOfManyFiles", "echo x >data/999.txt", "999.txt",
     "mkdir data; for i in $(seq 700 999); do echo >data/$i.txt; done"},
    {"AFileBesideOthersOfItsKind", "echo 2 >conf/b.txt", "b.txt", "echo 1 >conf/a.txt"},
    {"AFileThatAWildcardMatches", "echo 2 >part-2.txt", "part-2.txt",
     R"sh(echo '# glob("part-*.txt")' >>model/layers.py)sh"},
    {"AFileWithASuffixThatTheCodeLooksFor", "echo 2 >model/b.tsv", "b.tsv",
     R"sh(echo '# name.endswith(".tsv")' >>train.py)sh"},
    {"AFileInADirectoryThatTheCodeLists", "echo 2 >more.txt", "more.txt",
     R"sh(echo '# os.listdir(".")' >>train.py)sh"},
    {"AFileThatNoWildcardMatches", "echo 2 >mine.txt", nullptr,
     R"sh(echo '# glob("data/*.txt"), glob("part-*"), listdir("data"), 2 * x.txt' >>train.py)sh"},
    {"CheckpointsAddedAndDeleted", "mv ckpt/1.pt ckpt/2.pt; touch ckpt/2.pt", nullptr,
     "mkdir ckpt; touch ckpt/1.pt"},
    {"AReportThatIsSavedAgain", "echo a,ok,1,,2 >>speeds.csv", nullptr,
     "echo id,status,runs,failure,throughput >speeds.csv"},
    {"AnotherProjectBesideTheOneOnThePath", "echo B=2 >>../other/tool.py", nullptr,
     R"(mkdir ../common ../other; touch ../common/shared.py ../other/tool.py
        sed -i '2a sys.path.append("../common")' train.py)"},
    {"ADeletedFile", "rm conf/a.txt", "a.txt", "echo 1 | tee conf/a.txt >conf/b.txt"},
    {"SettingsThatALibraryLoads", "echo A=2 >.env", ".env", "echo A=1 >.env"},
    {"SavedLogsReportsAndNotes",
     "echo x | tee -a notes.txt TODO run.log nohup.out report-2.txt logs/1.txt mine.txt conf/x.log",
     nullptr, "mkdir logs; touch notes.txt TODO run.log nohup.out logs/1.txt conf/a.txt"},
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
    {"AScriptThatNothingNames", "echo '#' >>tools/draw.py; touch scratch.py '#train.py#'", nullptr,
     "mkdir tools; echo 'import helper' >tools/draw.py; git add .; git commit -qm first"},
    {"AModuleThatOnlyAnUnusedScriptImports", "echo '#' >>helper.py", nullptr,
     "echo 'import helper' >draw.py; touch helper.py"},
    {"AModuleThatAModuleImports", "echo '#' >>helper.py", "helper.py",
     "echo 'import helper' >optional.py; touch helper.py"},
    {"AModuleWithAComputedName", "echo '#' >>stage_2.py", "stage_2.py",
     R"sh(touch stage_2.py; echo '__import__("stage_%d" % 2)' >optional.py)sh"},
    {"AModuleWhoseNameIsInNoText", "echo '#' >>resnet.py", "resnet.py",
     R"sh(touch resnet.py; echo '__import__("ResNet".lower())' >optional.py)sh"},
    {"AModuleThatTheCodeDiscovers", "echo '#' >>zebra.py", "zebra.py",
     R"sh(touch zebra.py; echo '# pkgutil.iter_modules()' >optional.py)sh"},
    {"AModuleInAPackage", "echo '#' >>zoo/zebra.py", "zebra.py",
     "mkdir zoo; touch zoo/__init__.py zoo/zebra.py"},
    {"ATest", "echo '#' >>tests/test_model.py", nullptr,
     "mkdir tests; echo 'import pytest' >tests/test_model.py; git add .; git commit -qm first"},
    {"ATestThatTheJobRuns", "echo '#' >>tests/test_model.py", "test_model.py",
     "mkdir tests; touch tests/test_model.py; echo '# pytest.main()' >>train.py"},
    {"FiguresPapersAndAnEditorsSettings",
     "echo 2 | tee fig1.png summary.csv paper.tex .gitignore .vscode/settings.json", nullptr,
     "mkdir .vscode; touch fig1.png summary.csv paper.tex .gitignore .vscode/settings.json; git "
     "add ."},
    {"AnotherJobsCheckpoint", "echo 2 >ckpt/other/model.pt", nullptr,
     "mkdir -p ckpt/other; touch ckpt/other/model.pt"},
    {"ACheckpointInADirectoryThatTheCodeNames", "echo 2 >ckpt/other/model.pt", "model.pt",
     R"(mkdir -p ckpt/other; touch ckpt/other/model.pt; echo 'START = "ckpt"' >>train.py)"},
    {"NothingSinceRelease01", "rm out/code.json", nullptr},
    {"ACommitSinceRelease01", "rm out/code.json; echo 5 >speed; git commit -qam second", "commit"},
    {"AnEditSinceRelease01", "rm out/code.json; echo B=2 >>model/layers.py", "layers.py", kNoGit},
};
INSTANTIATE_TEST_SUITE_P(ChangedCode, Edits, ::testing::ValuesIn(kEdits), kRowName);

TEST_F(ChangedCode, WhatRunbenchPrintsIsNoInputUnderAnyName) {
  write("fixed", "");
  for (const char* sink :
       {"2>&1 | tee repo/seen.txt", ">repo/seen.txt", "| tee repo/conf/a.yml.txt"})
    shell(build_path("bin/runbench").string() + " run repo/suite.yaml --out out --reuse " + sink);
  EXPECT_EQ(starts(), "ab");
}

TEST_F(ChangedCode, AHistoryInTheProjectIsNoInput) {
  write("fixed", "");
  const Words record{"history", "add", "other", "--db", "repo/nights.db"};
  for (int night = 0; night < 2; ++night) {
    json_of(job("echo tps: 1", {"--out", "other"}));
    ASSERT_EQ(runbench(record).code, 0);
    json_of(sweep({"--reuse"}));
  }
  EXPECT_EQ(starts(), "ab");
}

TEST_F(ChangedCode, AVersionManagersCheckoutIsNoPartOfTheProject) {
  write("fixed", "");
  write("manager/shims/python",
        "#!/bin/sh\nexec " + path("venv/bin/python").string() + " \"$@\"\n");
  write("manager/versions/3/bin/launch", "#!/bin/sh\nexec \"$@\"\n");
  write("manager/versions/3/bin/python3", "");
  write("manager/update.sh", "");
  shell("cd manager; chmod +x shims/* versions/3/bin/launch; git init -q; git add update.sh");
  env["PATH"] = path("manager/shims").string() + ':' + env["PATH"];
  const Words call = sweep({"--reuse", "--wrap", path("manager/versions/3/bin/launch")});
  json_of(call);
  write("manager/update.sh", "# A new release");
  json_of(call);
  EXPECT_EQ(starts(), "ab");
  write(env["SITE"] + "/installed.py", "A = 22\n");
  json_of(call);
  EXPECT_EQ(starts(), "abab");
}

TEST_F(ChangedCode, AFileThatOnlyTheFirstRunWritesIsAnInputFromThenOn) {
  write("cache/rate.txt", "");
  const Words call = job("f=$(echo cache/*); test -s $f || echo 100 >$f; echo tps: $(cat $f)",
                         {"--repeat", "2", "--reuse"});
  json_of(call);
  EXPECT_THAT(runbench(call).err, Not(HasSubstr("has changed")));
  write("cache/rate.txt", "50");
  EXPECT_EQ(throughput(json_of(call))["value"], 50);
}

struct VariableRow {
  const char* name;
  const char* variable;
  const char* first;  ///< Like `second`, it is null if the variable is not set.
  const char* second;
  bool counts;
};

class InheritedVariables : public ChangedCode, public ::testing::WithParamInterface<VariableRow> {};

TEST_P(InheritedVariables, DecideWhetherEarlierRunsAreKept) {
  const VariableRow& row = GetParam();
  write("repo/model/layers.py",
        "# BATCH model_id DATA_PATH HF_TOKEN STORE SHLVL SLURM_JOB_ID MASTER_PORT FIXED");
  const auto set = [&](const char* value) {
    env.erase(row.variable);
    if (value != nullptr) env[row.variable] = value;
  };
  set(row.first);
  json_of(sweep({"--env", "FIXED=1"}), 3);
  EXPECT_NE(execute({"grep", "-r", "hunter2", "repo/out"}).code, 0);
  write("fixed", "");
  set(row.second);
  const Words resume{"resume", "repo/out", "--retry-failed"};
  if (row.counts) {
    EXPECT_THAT(refusal(resume), HasSubstr(row.variable));
  }
  json_of(row.counts ? sweep({"--env", "FIXED=1", "--reuse"}) : resume);
  EXPECT_EQ(starts(), row.counts ? "abab" : "abb");
}

const VariableRow kVariables[] = {
    {"Changed", "BATCH", "1000", "500", true},
    {"Set", "BATCH", nullptr, "500", true},
    {"Unset", "BATCH", "1000", nullptr, true},
    {"InLowerCase", "model_id", "hunter2-small", "hunter2-large", true},
    {"APath", "DATA_PATH", "/data/a", "/data/b", true},
    {"Unchanged", "BATCH", "1000", "1000", false},
    {"NotInTheCode", "BATCH_SIZE", "1000", "500", false},
    {"SetByTheSuite", "FIXED", "2", "3", false},
    {"ARotatedToken", "HF_TOKEN", "hunter2-old-one", "hunter2-new-one", false},
    {"ARotatedPassword", "STORE", "pg://me:hunter2@db/x", "pg://me:hunter3@db/x", false},
    {"OfTheShell", "SHLVL", "1", "2", false},
    {"OfTheJob", "SLURM_JOB_ID", "1", "2", false},
    {"APort", "MASTER_PORT", "29500", "29501", false},
};
INSTANTIATE_TEST_SUITE_P(ChangedCode, InheritedVariables, ::testing::ValuesIn(kVariables),
                         kRowName);

TEST_F(ChangedCode, ARefusalSaysHowToRestoreAVariable) {
  write("repo/model/layers.py", "# BATCH DEPTH");
  env["BATCH"] = "8";
  json_of(sweep(), 3);
  env.erase("BATCH");
  env["DEPTH"] = "2";
  EXPECT_THAT(refusal({"resume", "repo/out", "--retry-failed"}),
              HasSubstr("BATCH (was '8'), DEPTH (was not set)"));
}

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
