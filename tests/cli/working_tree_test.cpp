// `ab REV` compares a revision with a snapshot of the working tree.
#include "cli/working_trees.hpp"

namespace runbench::test {
namespace {

struct EditRow {
  const char* name;
  const char* committed;  ///< Shell text that prepares `main`.
  const char* edit;       ///< Shell text that then halves the speed.
};

class UncommittedEdit : public WorkingTree, public ::testing::WithParamInterface<EditRow> {};

TEST_P(UncommittedEdit, IsInBAloneAndTheCheckoutIsUntouched) {
  shell(std::string("cd repo; ") + GetParam().committed +
        "; git add -A; git commit -qm More --allow-empty; " + GetParam().edit);
  const std::string before = state();
  expect_change(-0.5);
  EXPECT_EQ(state(), before);
}

constexpr const char* kReadsSlow = "echo 'echo tps: $(cat slow.yaml || echo 100)' >train.sh";
constexpr const char* kHasSubmodule =
    "git init -q lib; cp speed lib; git -C lib add .; git -C lib commit -qm Start; "
    "git submodule -q add ./lib; echo 'echo tps: $(cat lib/slow || cat lib/speed)' >train.sh";

INSTANTIATE_TEST_SUITE_P(
    WorkingTree, UncommittedEdit,
    ::testing::Values(
        EditRow{"Unstaged", ":", "echo 50 >speed"},
        EditRow{"StagedAndEditedAgain", ":", "echo 10 >speed; git add speed; echo 50 >speed"},
        EditRow{"AssumedUnchanged", ":",
                "git update-index --assume-unchanged speed; echo 50 >speed"},
        EditRow{"CommittedOnABranch", ":", "git checkout -qb b; echo 50 >speed; git commit -qam B"},
        EditRow{"NewFile", kReadsSlow, "echo 50 >slow.yaml"},
        EditRow{"Deleted", "echo 'echo tps: $(cat speed || echo 50)' >train.sh", "rm speed"},
        EditRow{"FileBecomesDirectory", "echo 'echo tps: $(cat speed/x || cat speed)' >train.sh",
                "rm speed; mkdir speed; echo 50 >speed/x"},
        EditRow{"InASubmodule", kHasSubmodule, "echo 50 >lib/speed"},
        EditRow{"NewInASubmodule", kHasSubmodule, "echo 50 >lib/slow"}),
    kRowName);

TEST_F(WorkingTree, TheReportShowsASlowdownOnceUnlessTheSpeedsDisagree) {
  commit(R"(read rate time <speed
for i in $(seq 20); do echo "step $i | loss 2.5 | $rate tokens/s | step_time $time ms"; done)");
  write("repo/speed", "100 10\n");
  git({"commit", "-qam", "Log two speeds"});
  const auto report_for = [&](const std::string& speeds) {
    write("repo/speed", speeds);
    return runbench({"ab", "main", "--cwd", "repo", "--", "sh", "train.sh"}).out;
  };
  const std::string slower = report_for("50 20\n");
  EXPECT_THAT(slower, HasSubstr("-> 50 tokens/s"));
  EXPECT_THAT(slower, Not(HasSubstr("-> 20 ms")));
  EXPECT_THAT(slower, HasSubstr("sustained_step_time"));
  EXPECT_THAT(slower, Not(::testing::ContainsRegex(R"([0-9]\.[0-9][0-9]+%)")));
  EXPECT_THAT(report_for("50 80\n"), HasSubstr("-> 80 ms"));
}

TEST_F(WorkingTree, ACleanTreeIsComparedWithItself) {
  const Finished finished = ab("main -- sh train.sh");
  EXPECT_EQ(finished.code, 0);
  EXPECT_THAT(finished.err, HasSubstr("the working tree equals 'main'"));
  EXPECT_THAT(finished.err, HasSubstr("6 to 40 full trainings"));
  EXPECT_THAT(ab("main --max-steps=9 -- sh train.sh").err, Not(HasSubstr("full trainings")));
}

TEST_F(WorkingTree, BothSidesReadUntrackedDataAndLargeDataIsNotCopied) {
  write_huge("repo/data/train.bin");
  write("repo/data/labels", "1");
  write("repo/input.txt", "text");
  write("corpus/part", "text");
  write("repo/train.sh",
        "head -c9 data/train.bin data/labels input.txt $1 >/dev/null && echo tps: 100");
  git({"commit", "-qam", "Read data"});
  expect_change(0, "main -- sh train.sh ../corpus/part");
  EXPECT_LT(std::stoi(execute({"du", "-sm", "out"}).out), 100);
  expect_change(0, "main main -- sh train.sh");
}

TEST_F(WorkingTree, JobsStartFromTheUsersCheckpointsAndCannotOverwriteThem) {
  commit(R"(grep -q . checkpoints/base.pt || exit 1
for file in checkpoints/base.pt checkpoints/step-$$.pt model.pt losses.csv; do echo new >$file; done
echo tps: 100)");
  for (const char* name : {"checkpoints/base.pt", "checkpoints/other.pt", "model.pt", "losses.csv"})
    write(fs::path("repo") / name, "precious");
  write("repo/model.pt", std::string(std::size_t{5} << 20U, 'x'));
  const std::string before = state();
  expect_change(0);
  EXPECT_EQ(state(), before);
  EXPECT_FALSE(fs::exists(path("out/trees/b/checkpoints/other.pt")));
}

TEST_F(WorkingTree, JobsCannotWriteToDataOrIntoALargeDirectory) {
  commit(R"(test -f images/last_1.pt -a -f images/2.pt || exit 1
for file in net.npy images/1.pt images/index; do echo new >$file; done
rm images/2.pt; echo tps: 100)");
  write("repo/net.npy", std::string(std::size_t{5} << 20U, 'x'));
  for (int i = 0; i < 250; ++i) write("repo/images/" + std::to_string(i) + ".pt", "precious");
  write("repo/images/last_1.pt", "x");
  const std::string before = state();
  expect_change(0);
  EXPECT_EQ(state(), before);
}

TEST_F(WorkingTree, JobsReadADirectoryOfTensors) {
  commit("cat features/*.pt && echo tps: 100");
  write("repo/features/0001.pt", "x\n");
  expect_change(0);
}

struct ResumeRow {
  const char* name;
  const char* file;      ///< Each run appends a line to it.
  const char* prepared;  ///< Shell text that runs in the checkout first.
};

class ResumingScript : public WorkingTree, public ::testing::WithParamInterface<ResumeRow> {};

TEST_P(ResumingScript, StartsEachRunFromTheSameFiles) {
  commit(std::string("file=") + GetParam().file + R"(
mkdir -p $(dirname $file); echo >>$file; echo tps: $(($(cat speed) / $(wc -l <$file))))");
  shell(std::string("cd repo; ") + GetParam().prepared + "; echo 50 >speed");
  const Finished finished = ab("main -- sh train.sh");
  ASSERT_EQ(finished.code, 1) << finished.err;
  EXPECT_EQ(throughput(finished.json())["noise"].number(), 0);
}

INSTANTIATE_TEST_SUITE_P(
    WorkingTree, ResumingScript,
    ::testing::Values(ResumeRow{"NewCheckpoint", "checkpoints/5/last.pt", ":"},
                      ResumeRow{"AnyName", "where/i-was", ":"},
                      ResumeRow{"BesideTheData", "data/model.pt", ":"},
                      ResumeRow{"InTheBuild", "build/last.ckpt", ":"},
                      ResumeRow{"TheUsersCheckpoint", "model.pt", "echo >model.pt"},
                      ResumeRow{"Tracked", "seen", "echo >seen; git add .; git commit -qm Seen"}),
    kRowName);

TEST_F(WorkingTree, AScriptReadsDataBesideTheCheckoutAndCannotChangeIt) {
  write("corpus/part", "precious\n");
  commit("grep precious ../corpus/part && echo new >>../corpus/part && echo tps: $(cat speed)");
  write("repo/speed", "50\n");
  expect_change(-0.5);
  EXPECT_EQ(read("corpus/part"), "precious\n");
}

TEST_F(WorkingTree, AScriptImportsFromBesideTheCheckout) {
  write("common/first.py", "");
  write("tools/second.py", "");
  write("third.py", "");
  write("repo/first.py", "raise SystemExit('the wrong module')");
  write("repo/own.py", "SPEED = 100");
  write("repo/main.py", R"(import pathlib, sys
above = pathlib.Path(__file__).resolve().parent.parent
sys.path[:0] = "../common", str(above / "tools")
sys.path.append("..")
import first, second, third, repo.own
print("tps:", repo.own.SPEED))");
  commit("python3 main.py");
  write("repo/own.py", "SPEED = 50");
  expect_change(-0.5);
}

TEST_F(WorkingTree, TheCheckoutsPathInAScriptMeansItsOwnSide) {
  const std::string root = path("repo");
  write("repo/paths.yaml", "out: " + root + "/checkpoints/best.pt\n");
  commit("cd " + root + "; cat " + root + R"(/build/tool || exit 1
echo new | tee $(cut -d' ' -f2 paths.yaml) )" +
         root + "/new.txt; echo tps: $(cat speed)");
  for (const char* name : {"repo/checkpoints/best.pt", "repo/build/tool"})
    write(name, "precious\n");
  write("repo/speed", "50\n");
  const std::string before = state();
  expect_change(-0.5);
  EXPECT_EQ(state(), before);
}

TEST_F(WorkingTree, EachCommitOfABisectionGetsTheDataAsItWasAtTheStart) {
  write("repo/.gitignore", "data\n");
  for (const char* name : {"changed", "removed"}) write(fs::path("repo/data") / name, "x\n");
  const std::string script = R"(cat data/removed || exit 1
echo tps: $(($(cat speed) / $(cat data/* | wc -l)))
cd $RUNBENCH_CHECKOUT_DIR/data; seq 9 | tee changed >added; rm -f removed)";
  const std::string good = commit(script);
  commit(script);
  write("repo/speed", "50\n");
  const std::string bad = commit(script);
  commit(script);
  const Value found =
      json_of({"bisect", good, "main", "--cwd=repo", "--margin=peak_host_memory=off",
               "--metric=throughput=tps: (\\S+)", "--", "sh", "train.sh"},
              1);
  EXPECT_THAT(column(found["suspects"], "id"), ElementsAre(bad));
}

TEST_F(WorkingTree, AFileThatCannotBeRestoredPreventsAVerdict) {
  commit("echo >>huge.bin; echo tps: 100");
  const Finished finished = ab("main --setup 'truncate -s 3G huge.bin' -- sh train.sh");
  EXPECT_EQ(finished.code, 3);
  EXPECT_THAT(finished.err, HasSubstr("huge.bin', which was too large to keep a copy of"));
}

TEST_F(WorkingTree, TheStampOfAnEarlierBuildDoesNotStopTheSetUp) {
  write("repo/.gitignore", "ok\n.built\n");
  write("repo/make.sh", "test -e ok -o -e .built || cp speed made");
  commit("echo tps: $(cat made)");
  shell("cd repo; touch ok; date >.built; echo 50 >speed; git commit -qam Slow");
  expect_change(-0.5, "main~ main --setup 'sh make.sh' -- sh train.sh");
}

TEST_F(WorkingTree, AJobMayRegenerateATrackedScript) {
  write("repo/generated.sh", "echo stale");
  commit(R"sh(echo "echo tps: $(cat speed)" >generated.sh; sh generated.sh)sh");
  write("repo/speed", "50\n");
  expect_change(-0.5);
  EXPECT_EQ(runbench({"resume", "out"}).code, 1);
}

TEST_F(WorkingTree, ARetryStartsFromTheSameFiles) {
  commit(R"(test ! -e last.ckpt || exit 1; touch last.ckpt
test -e $1 || { touch $1; echo 'RuntimeError: CUDA error: uncorrectable ECC error encountered'; exit 1; }
echo tps: 100)");
  expect_change(0, "main --retries 1 -- sh train.sh " + path("has-failed").string());
}

TEST_F(WorkingTree, WhatTheSetUpMadeAndWhatAJobDownloadedStay) {
  commit(R"(test -f made || exit 1; rm made
test -f data/mnist/images || { mkdir -p data/mnist; touch data/mnist/images; echo >>$1; }
echo tps: 100)");
  expect_change(0, "main --setup 'touch made' -- sh train.sh " + path("downloads").string());
  EXPECT_EQ(fs::file_size(path("downloads")), 2);
}

TEST_F(WorkingTree, ATrainedModelIsCopiedAndItsNumberedCheckpointsAreLeftOut) {
  commit(
      "cat checkpoints/base/*.bin "
      "&& echo x >$1/model.safetensors && echo tps: 100");
  for (const char* name : {"tuned/config.json", "tuned/training_args.bin", "tuned/checkpoint-5/x",
                           "checkpoints/base/config.json", "checkpoints/base/shard.bin"})
    write(fs::path("repo") / name, "x\n");
  write("repo/tuned/model.safetensors", std::string(std::size_t{5} << 20U, 'x'));
  const std::string before = state();
  expect_change(0, "main -- sh train.sh tuned");
  EXPECT_EQ(state(), before);
  EXPECT_TRUE(fs::exists(path("out/trees/a/tuned/config.json")));
  EXPECT_FALSE(fs::exists(path("out/trees/a/tuned/checkpoint-5")));
}

TEST_F(WorkingTree, IgnoredCodeBuildsAndResultsAreLeftOut) {
  const Words names{"build/train", "kernel.so", "local.sh", "runbench-results/old/notes"};
  for (const std::string& name : names) write("repo/" + name, "x");
  expect_change(0);
  for (const std::string& name : names)
    EXPECT_FALSE(fs::exists(path("out/trees/b") / name)) << name;
}

TEST_F(WorkingTree, AnEditableInstallInTheCheckoutsEnvironmentRunsEachSidesCode) {
  write(make_environment("repo/.venv") / "model.pth", path("repo/src").string());
  write("repo/src/model/__init__.py",
        "try:\n  from .slow import SPEED\nexcept ImportError:\n  SPEED = 100\n");
  write("repo/jobs/train.py", "import model\nprint('tps:', model.SPEED)\n");
  commit("");
  write("repo/src/model/slow.py", "SPEED = 50\n");
  expect_change(-0.5, "main -- ../.venv/bin/python train.py", "repo/jobs");
}

TEST_F(WorkingTree, ANewScriptThatTheCommandNamesServesBothSides) {
  write("repo/bench.sh", "sh train.sh");
  write("repo/speed", "50\n");
  expect_change(-0.5, "main -- sh bench.sh");
}

TEST_F(WorkingTree, ResumeKeepsTheSnapshot) {
  write("repo/speed", "50\n");
  EXPECT_NE(ab("main --budget=0.001s -- sh train.sh").code, 1);
  write("repo/speed", "200\n");
  EXPECT_EQ(throughput(json_of({"resume", "out"}, 1))["change"], -0.5);
}

TEST_F(WorkingTree, TheFirstArgumentIsASuiteOnlyIfThatFileExists) {
  write("repo/speed", "50\n");
  write("repo/bench.yaml", "{plugin: command, options: {command: [sh]}}");
  git({"branch", "fix.json"});
  expect_change(-0.5, "bench.yaml main -- train.sh");
  expect_change(-0.5, "fix.json -- sh train.sh");
  expect_change(-0.5, "main --b env.X=1 -- sh train.sh");
  EXPECT_THAT(ab("mian -- sh train.sh").err, HasSubstr("has no commit 'mian'"));
  EXPECT_THAT(refusal({"ab", "main"}), HasSubstr("give a program after --"));
}

}  // namespace
}  // namespace runbench::test
