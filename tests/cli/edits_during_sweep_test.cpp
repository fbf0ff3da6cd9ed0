// Figures from different code are never mixed in one sweep, and a job's own files are no edits.
#include "cli/python_environments.hpp"

namespace runbench::test {
namespace {

/// The job notes each start outside the project. The run whose number is in `pause.log` waits for
/// the test before it reads any other code.
constexpr const char* kPausingTrainer = R"(
import os, shutil, sys, time
print(sys.argv[1], file=open("../starts", "a"))
if str(len(open("../starts").readlines())) == open("../pause.log").read():
    open("../waiting", "w")
    while not os.path.exists("../edited"):
        time.sleep(0.01)
import installed, model.layers
speed = min(100, model.layers.SPEED, int(open("speed.yaml").read()))
print("tps:", speed)
)";

class EditsDuringASweep : public PythonEnvironments {
 protected:
  EditsDuringASweep() {
    env["SITE"] = make_environment("venv");
    env["PYTHONDONTWRITEBYTECODE"] = "1";
    activate("venv");
    write("pause.log", "");
    write(env["SITE"] + "/installed.py", "A = 1\n");
    write("repo/train.py", kPausingTrainer);
    write("repo/model/layers.py", "SPEED = 100\n");
    write("repo/speed.yaml", "100\n");
    write("repo/suite.yaml", R"(plugin: command
cwd: .
matrix: {case: [a]}
options: {command: [python, train.py, "{case}"], metrics: {throughput: 'tps: (\S+)'}}
)");
  }

  static Words sweep(const Words& flags = {"--repeat", "3"}) {
    return Words{"run", "repo/suite.yaml", "--out", "out"} + flags;
  }

  /// Runs the shell text in the project while the run with that number waits.
  Finished edited_during_run(int number, const std::string& edit, const Words& call = sweep()) {
    write("pause.log", std::to_string(number));
    Running running = start_runbench(call + Words{"--format", "json"});
    EXPECT_TRUE(eventually([&] { return fs::exists(path("waiting")); }));
    shell("cd repo; " + edit + "; touch ../edited");
    return running.wait();
  }

  static Words statuses(const Value& results) {
    return column(results["cases"].list().at(0)["runs"], "status");
  }
};

constexpr const char* kTracked = "git add .; git commit -qm first";
constexpr const char* kUntracked = "rm -rf .git";
constexpr const char* kSlowerModule = "echo 'SPEED = 50' >model/layers.py";
constexpr const char* kComputedPath = R"sh(mkdir data; echo 100 >data/part1.txt
  sed -i '3a rate = int(open(os.path.join("data", "part%d.txt" % 1)).read())' train.py
  sed -i 's/min(100,/min(rate,/' train.py)sh";
constexpr const char* kOtherData = "echo 50 >data/part1.txt";

struct EditOfCode {
  const char* name;
  const char* before;
  const char* edit;
  const char* named;
};

class EditsOfCode : public EditsDuringASweep, public ::testing::WithParamInterface<EditOfCode> {};

TEST_P(EditsOfCode, StopTheSweepAndBlockItsResumption) {
  shell(std::string("cd repo; ") + GetParam().before);
  const Finished finished = edited_during_run(2, GetParam().edit);
  EXPECT_EQ(finished.code, 3);
  EXPECT_THAT(statuses(finished.json()), ElementsAre("ok", "incomplete", "pending"));
  EXPECT_EQ(throughput(finished.json())["value"], 100);
  EXPECT_THAT(finished.out, HasSubstr(GetParam().named));
  EXPECT_THAT(refusal({"resume", "out"}), HasSubstr(GetParam().named));
}

const EditOfCode kEditsOfCode[] = {
    {"TheScript", kUntracked, "sed -i s/100/50/ train.py", "train.py"},
    {"ATrackedModule", kTracked, kSlowerModule, "layers.py"},
    {"AModuleOutsideGit", kUntracked, kSlowerModule, "layers.py"},
    {"AModuleThatKeepsItsSizeAndTime", kTracked,
     "cp -p model/layers.py ../old; echo 'SPEED =  50' >model/layers.py; touch -r ../old "
     "model/layers.py",
     "layers.py"},
    {"AConfigurationThatTheScriptReads", kUntracked, "echo 50 >speed.yaml", "speed.yaml"},
    {"DataThatTheScriptReads", R"sh(echo 1 >table.csv; echo 'open("table.csv")' >>train.py)sh",
     "echo 2 >>table.csv", "table.csv"},
    {"TrackedDataThatTheScriptNames",
     R"(echo 1 >sizes.json; echo 'SIZES = "sizes.json"' >>train.py; git add .; git commit -qm first)",
     "echo 2 >sizes.json", "sizes.json"},
    {"DataWhosePathTheScriptComputes", kComputedPath, kOtherData, "part1.txt"},
    {"DataInADirectoryThatTheScriptLists",
     R"sh(mkdir data; echo 1 >data/zebra.csv; echo 'os.listdir("data")' >>train.py)sh",
     "echo 2 >data/zebra.csv", "zebra.csv"},
    {"AnInstalledPackage", kTracked, "mkdir $SITE/torch-2.dist-info", "package torch"},
};
INSTANTIATE_TEST_SUITE_P(EditsDuringASweep, EditsOfCode, ::testing::ValuesIn(kEditsOfCode),
                         kRowName);

TEST_F(EditsDuringASweep, TheSweepResumesOnceTheCodeIsRestored) {
  commit("");
  edited_during_run(2, kSlowerModule);
  git({"checkout", "."});
  EXPECT_THAT(statuses(json_of({"resume", "out"})), ElementsAre("ok", "ok", "ok"));
  EXPECT_EQ(throughput(json_of({"report", "out"}))["value"], 100);
}

TEST_F(EditsDuringASweep, AnUntrackedModuleThatWasEditedOnceMayNotBeDeletedLater) {
  edited_during_run(2, kSlowerModule);
  shell("rm waiting edited; echo 'SPEED = 100' >repo/model/layers.py");
  const Finished finished = edited_during_run(3, "rm model/layers.py", {"resume", "out"});
  EXPECT_THAT(statuses(finished.json()), ElementsAre("ok", "incomplete", "pending"));
}

TEST_F(EditsDuringASweep, TheOnlyRunDoesNotPassUnderTheOldCommit) {
  commit("");
  EXPECT_EQ(edited_during_run(1, kSlowerModule, sweep({})).code, 3);
}

TEST_F(EditsDuringASweep, AChangeThatTheFirstRunMayHaveMadeStartsTheSweepAgain) {
  const Finished finished = edited_during_run(1, kSlowerModule);
  EXPECT_EQ(finished.code, 0) << finished.err;
  EXPECT_THAT(finished.err, HasSubstr("layers.py"));
  EXPECT_EQ(throughput(finished.json())["value"], 50);
  EXPECT_EQ(lines("starts").size(), 1 + 3);
}

TEST_F(EditsDuringASweep, AnUntrackedModuleThatIsEditedDuringEveryRunIsNoOutput) {
  write("edit", "#!/bin/sh\necho \"SPEED = $(wc -l <../starts)\" >model/layers.py\n");
  write("repo/train.py", std::string(kPausingTrainer) + "os.system(os.environ['EDITOR'])\n");
  env["EDITOR"] = path("edit");
  const Finished finished = runbench(sweep());
  EXPECT_EQ(finished.code, 3);
  EXPECT_THAT(finished.out, HasSubstr("layers.py"));
}

TEST_F(EditsDuringASweep, DataThatWasEditedDuringARunStaysAnInput) {
  write("repo/train.py", std::string(kPausingTrainer) + "print('tps:', open('rate.txt').read())");
  write("repo/rate.txt", "100");
  const Words call = sweep({"--reuse"});
  edited_during_run(1, "echo 90 >rate.txt", call);
  shell("rm waiting edited; echo 80 >repo/rate.txt");
  EXPECT_THAT(edited_during_run(2, "echo 70 >rate.txt", call).err, HasSubstr("rate.txt"));
  write("repo/model/layers.py", "SPEED = 99\n");
  json_of(call);  // This starts a new record.
  write("repo/rate.txt", "60");
  EXPECT_THAT(runbench(call).err, HasSubstr("rate.txt"));
}

TEST_F(EditsDuringASweep, DataThatChangesDuringTheOnlyRunIsReportedAndNotReused) {
  shell(std::string("cd repo; ") + kComputedPath);
  const Value first = edited_during_run(1, kOtherData, sweep({})).json();
  EXPECT_EQ(throughput(first)["value"], 100);
  EXPECT_THAT(read("out/results.json"), HasSubstr("part1.txt' changed during"));
  EXPECT_EQ(throughput(json_of(sweep({"--reuse"})))["value"], 50);
  json_of(sweep({"--reuse"}));
  EXPECT_EQ(lines("starts").size(), 2);
  write("repo/data/part1.txt", "40");
  EXPECT_EQ(throughput(json_of(sweep({"--reuse"})))["value"], 40);
}

TEST_F(EditsDuringASweep, DataThatChangesOnlyDuringTheFirstRunStartsTheSweepAgain) {
  shell(std::string("cd repo; ") + kComputedPath);
  const Finished finished = edited_during_run(1, kOtherData);
  EXPECT_EQ(finished.code, 0) << finished.err;
  EXPECT_EQ(throughput(finished.json())["value"], 50);
}

TEST_F(EditsDuringASweep, DataThatEveryRunPreparesIsAnOutput) {
  shell(std::string("cd repo; ") + kComputedPath +
        R"sh(; echo 'print(time.time_ns(), file=open("data/part%d.txt" % 1, "w"))' >>train.py)sh");
  json_of(sweep({"--repeat", "2"}));
  json_of(sweep({"--repeat", "2", "--reuse"}));
  EXPECT_EQ(lines("starts").size(), 2);
}

/// Neither the file's name nor its directory's says that it is an input.
constexpr const char* kUnmarkedData = R"sh(mkdir shards; echo 100 >shards/p1.npy
  sed -i '3a rate = int(open(os.path.join("sh" + "ards", "p%d.npy" % 1)).read())' train.py
  sed -i 's/min(100,/min(rate,/' train.py)sh";
constexpr const char* kOtherShard = "echo 50 >shards/p1.npy";

TEST_F(EditsDuringASweep, DataThatWasReadAndChangesDuringTheOnlyRunIsNotReused) {
  shell(std::string("cd repo; ") + kUnmarkedData);
  edited_during_run(1, kOtherShard, sweep({}));
  EXPECT_EQ(throughput(json_of(sweep({"--reuse"})))["value"], 50);
}

TEST_F(EditsDuringASweep, CasesDoNotMixDataThatChangesDuringOneOfThem) {
  shell(std::string("cd repo; ") + kUnmarkedData);
  const Finished finished = edited_during_run(2, kOtherShard, sweep({"--matrix", "case=a,b,c"}));
  EXPECT_EQ(finished.code, 3);
  EXPECT_THAT(column(finished.json()["cases"], "status"),
              ElementsAre("ok", "incomplete", "incomplete"));
  EXPECT_THAT(refusal({"resume", "out"}), HasSubstr("p1.npy"));
  write("repo/shards/p1.npy", "100\n");
  json_of({"resume", "out"});
}

TEST_F(EditsDuringASweep, ResumeDoesNotMixDataThatChangedDuringAnEarlierCall) {
  shell(
      std::string("cd repo; ") + kUnmarkedData +
      R"sh(; echo 'sys.exit(sys.argv[1] == "b" and not os.path.exists("../fixed"))' >>train.py)sh");
  EXPECT_EQ(edited_during_run(1, kOtherShard, sweep({"--matrix", "case=a,b"})).code, 3);
  write("fixed", "");
  const Value resumed = runbench({"resume", "out", "--retry-failed", "--format=json"}).json();
  EXPECT_THAT(column(resumed["cases"], "status"), testing::Each("incomplete"));
}

TEST_F(EditsDuringASweep, AJobThatReplacesItsCheckpointsAndLogsIsReused) {
  shell(R"sh(cd repo; mkdir ckpt; touch model.pt ckpt/1.bin train.log history.csv
    echo 'for name in "model.pt", "ckpt/1.bin", "train.log": open(name).read()
for name in "model.pt", "ckpt/1.bin", "train.log", "history.csv": print(1, file=open(name, "w"))' >>train.py)sh");
  json_of(sweep({}));
  json_of({"resume", "out"});
  json_of(sweep({"--reuse"}));
  EXPECT_EQ(lines("starts").size(), 1);
}

TEST_F(EditsDuringASweep, DataThatWasEditedBeforeTheJobReadItStaysAnInput) {
  write("repo/train.py", std::string(kPausingTrainer) + "print('tps:', open('rate.txt').read())");
  write("repo/rate.txt", "100");
  edited_during_run(1, "echo 90 >rate.txt", sweep({}));
  write("repo/rate.txt", "80");
  EXPECT_THAT(runbench(sweep({"--reuse"})).err, HasSubstr("rate.txt"));
}

TEST_F(EditsDuringASweep, UnrelatedFilesMayChange) {
  const std::string files = " draw.py tests/test_model.py table.csv ckpt/model.pt";
  shell("cd repo; mkdir tests ckpt; touch" + files + "; " + kTracked);
  EXPECT_EQ(edited_during_run(2, "echo '#' | tee" + files).code, 0);
}

TEST_F(EditsDuringASweep, AnAbTestIsCutShort) {
  const Finished finished = edited_during_run(
      4, kSlowerModule,
      {"ab", "repo/suite.yaml", "--a", "env.X=1", "--b", "env.X=2", "--out", "out"});
  EXPECT_EQ(finished.code, 3);
  EXPECT_EQ(lines("starts").size(), 4);
}

TEST_F(EditsDuringASweep, NotesAndNewTimesAreNoEdits) {
  write("repo/NOTES.md", "old");
  commit("");
  EXPECT_EQ(edited_during_run(2, "echo new >NOTES.md; touch train.py model/layers.py").code, 0);
}

TEST_F(EditsDuringASweep, ATrackedModuleThatAShellScriptWritesIsAnOutput) {
  write("repo/run.sh", "echo \"B = $1\" >settings.py; echo tps: 1\n");
  write("repo/settings.py", "B = 1\n");
  commit("");
  json_of(Words{"run", "--matrix", "b=1,2", "--cwd", "repo"} + measuring() +
          Words{"--", "sh", "run.sh", "{b}"});
}

struct OwnFile {
  const char* name;
  const char* code;  ///< Python that each run ends with. `save` writes new contents each time.
  const char* between = "true";  ///< Shell text that runs between two sweeps.
};

class OwnFiles : public EditsDuringASweep, public ::testing::WithParamInterface<OwnFile> {};

/// The second sweep finds the files of the first beside the script, and records them as code.
TEST_P(OwnFiles, CostNoRun) {
  write("repo/train.py", std::string(kPausingTrainer) + R"(
def save(name):
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    print("#", time.time_ns(), file=open(name, "w"))
case = sys.argv[1]
)" + GetParam().code);
  const Words call = sweep({"--matrix", "case=a,b,c", "--", "--save={case}.yaml"});
  json_of(call);
  shell(std::string("cd repo; ") + GetParam().between);
  json_of(call);
  EXPECT_EQ(lines("starts").size(), 6);
}

const OwnFile kOwnFiles[] = {
    {"AGeneratedModule", "save('generated.py'); import generated"},
    {"ACommittedGeneratedModule", "save('generated.py'); import generated", kTracked},
    {"AKernelForEachCase", "save(f'kernel_{case}.py')"},
    {"TheLatestSettings", "save('latest.yaml')", kTracked},
    {"SettingsForEachCase", "save(f'outputs/{case}/config.yaml')"},
    {"SettingsThatTheCommandNames", "save(sys.argv[2].partition('=')[2])"},
    {"ACacheThatOneCaseUpdates", "case == 'b' and save('cache.json')", kTracked},
    {"ACheckpointThatOneCaseReplaces", "case == 'b' and (save('best.pt'), open('best.pt'))"},
    {"ATableThatOneCaseWrites", "case == 'b' and save('table.csv')"},
    {"ACounterThatEachRunReads", "save('count'); open('count')", kTracked},
    {"ACopyOfTheScriptForEachCase",
     "save(f'outputs/{case}/log'); shutil.copy(__file__, f'outputs/{case}')",
     "echo ' # edited' >>train.py"},
    {"OutputsThatItDeletes", "shutil.rmtree('outputs', True); save(f'outputs/{case}/model.py')"},
};
INSTANTIATE_TEST_SUITE_P(EditsDuringASweep, OwnFiles, ::testing::ValuesIn(kOwnFiles), kRowName);

}  // namespace
}  // namespace runbench::test
