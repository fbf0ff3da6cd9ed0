// `ab REV` compares a revision with a snapshot of the working tree.
#include <sys/syscall.h>
#include <unistd.h>

#include <thread>

#include "cli/python_environments.hpp"
#include "support/seccomp.hpp"

namespace runbench::test {
namespace {

class WorkingTree : public PythonEnvironments {
 protected:
  WorkingTree() {
    write("repo/.gitignore", "*.bin\n.venv\ncheckpoints\nbuild\n*.so\nlocal.sh\n");
    write("repo/speed", "100\n");
    commit("echo tps: $(cat speed)");
  }

  /// `words` is shell text that runs in that directory.
  Finished ab(const std::string& words, const std::string& directory = "repo") {
    return execute({"sh", "-c", "cd " + directory + R"(; exec "$0" "$@" )" + words,
                    build_path("bin/runbench"), "ab", "--metric=throughput=tps: (\\S+)",
                    "--format=json", "--margin=peak_host_memory=off", "--out", path("out")});
  }

  void expect_change(double change, const std::string& words = "main -- sh train.sh",
                     const std::string& directory = "repo") {
    const Finished finished = ab(words, directory);
    ASSERT_EQ(finished.code, change < 0 ? 1 : 0) << finished.err << finished.out;
    EXPECT_EQ(throughput(finished.json())["change"].number(), change);
  }

  /// The file is sparse, and too large to be copied.
  void write_huge(const std::string& name) {
    write(name, "precious");
    fs::resize_file(path(name), std::uintmax_t{300} << 20U);
  }

  /// Returns a checksum of every file in the checkout, including those in `.git`.
  std::string state() {
    return execute({"sh", "-c", "find repo -type f | sort | xargs cksum"}).out;
  }
};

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

struct WriteRow {
  const char* name;
  const char* script;  ///< Shell text that must succeed. `py` runs Python text.
};

/// `data/big.bin` is linked because of its size. `data/lib` is linked as a whole, like a directory
/// with too many entries, because it is a git checkout.
class LinkedData : public WorkingTree {
 protected:
  LinkedData() {
    write("repo/.gitignore", "data\n.venv\n*.log\n");
    write_huge("repo/data/big.bin");
    for (const char* name : {"a", "sub/b", "sub/deep/c", ".git/HEAD"})
      write(fs::path("repo/data/lib") / name, "precious\n");
  }

  /// Reading the large files would take long, and no write leaves the time of change as it was.
  std::string times() {
    return execute({"sh", "-c", R"(find -L repo/data repo/.venv -printf '%p %s %C@\n' | sort)"})
        .out;
  }

  void expect_private(const std::string& script, const std::string& flags = "") {
    commit(R"sh(set -e
py() { python3 -c "import os, pathlib, shutil, sqlite3; $1"; }
test "$(head -qc8 data/big.bin data/lib/a data/lib/sub/b)" = preciouspreciousprecious
)sh" + script +
           "\necho tps: 100");
    const std::string before = times();
    expect_change(0, "main " + flags + " -- sh train.sh");
    EXPECT_EQ(times(), before);
  }
};

class WriteToLinkedData : public LinkedData, public ::testing::WithParamInterface<WriteRow> {};

TEST_P(WriteToLinkedData, ChangesOnlyTheCloneAndOnlyForOneRun) {
  expect_private(GetParam().script);
}

INSTANTIATE_TEST_SUITE_P(
    WorkingTree, WriteToLinkedData,
    ::testing::Values(
        WriteRow{"Redirection",
                 "echo new >data/big.bin; echo new >>data/lib/a; grep new data/big.bin"},
        WriteRow{
            "InPlace",
            "printf P | dd of=data/big.bin conv=notrunc; head -c8 data/big.bin | grep Precious"},
        WriteRow{"Tools",
                 "cp speed data/big.bin; sed -i s/p/P/ data/lib/sub/b; echo | tee data/lib/a; "
                 "chmod 600 data/lib/sub/deep/c; touch data/lib/.git/HEAD; grep P data/lib/sub/b"},
        WriteRow{"RemovalThroughOpenDirectories", "rm -r data/lib/*; test ! -e data/lib/sub"},
        WriteRow{"RemovalOfTheLink", "py 'shutil.rmtree(\"data/lib\")'; test ! -e data/lib"},
        WriteRow{"FindDeletes",
                 "find data -type f -delete; test ! -e data/lib/a -a ! -e data/big.bin"},
        WriteRow{
            "RenamedFirst",
            "mv data/big.bin data/lib/sub .; echo >big.bin; echo >sub/b; test ! -e data/lib/sub"},
        WriteRow{"RenamedAndRemoved", "mv data old; rm -r old; test ! -e old"},
        WriteRow{"HardLink", "ln data/lib/a mine; ln -L data/lib/sub/b too; echo >mine; echo >too"},
        WriteRow{"OwnLink", "ln -s data/lib/sub mine; echo new >mine/b; grep new data/lib/sub/b"},
        WriteRow{"FromInside", "cd -P data/lib/sub; mkdir -p x/y; echo new >../a; grep new ../a"},
        WriteRow{"ResolvedPath",
                 "py 'pathlib.Path(\"data/big.bin\").resolve().write_text(\"new\")'; "
                 "echo new >$(realpath data/lib/a); grep new data/big.bin; grep new data/lib/a"},
        WriteRow{"NativeCode",
                 "py 'sqlite3.connect(\"data/lib/sub/db\").execute(\"create table t(x)\")'"},
        WriteRow{"RanksAtOnce",
                 "for i in 1 2 3 4; do echo $i >>data/lib/sub/b & done; wait; "
                 "test $(wc -l <data/lib/sub/b) = 5"},
        WriteRow{
            "ScriptSetsThePreload",
            "LD_PRELOAD=libm.so.6 sh -c 'echo >data/big.bin'; env -i sh -c 'echo >data/lib/a'"}),
    kRowName);

TEST_F(LinkedData, TheUsersPreloadStaysAndThePathMayHaveASpace) {
  env["LD_PRELOAD"] = "libm.so.6";
  fs::create_directory(path("my results"));
  fs::create_directory_symlink("my results", path("out"));
  expect_private("grep -q libm.so /proc/$$/maps; env -i sh -c 'echo >data/big.bin'");
}

TEST_F(LinkedData, AContainerGetsTheLibrary) {
  write("bin/docker", R"(#!/bin/sh
test "$1 $2" = 'run -e' || exit 0
echo "$3" | grep -q '^LD_PRELOAD=/.*copy-on-write' && shift 4 && exec "$@"
)");
  fs::permissions(path("bin/docker"), fs::perms::owner_all);
  env["PATH"] = path("bin").string() + ':' + env["PATH"];
  expect_private("echo >data/big.bin", "--wrap 'docker run image'");
}

TEST_F(LinkedData, DataOnAnotherDiskIsProtectedToo) {
  shell("mv repo/data disk; ln -s ../disk repo/data");
  expect_private("rm -r data/lib/sub; echo >data/big.bin");
}

TEST_F(LinkedData, TheUsersLinksInALinkedDirectoryAreProtectedToo) {
  write("raw/x", "precious");
  shell(R"(cd repo/data/lib/sub; ln -s ../../../../raw outer; ln -s ../a inner
           ln -s $(realpath outer) absolute; ln -s $(realpath ../../big.bin) big)");
  expect_private(R"sh(cd data; test $(readlink lib/sub/inner) = ../a
grep precious $(realpath lib/sub/outer/x)
resolved="$(realpath lib/sub/outer/x lib/sub/absolute/x lib/../big.bin)
  $(py '[print(pathlib.Path("lib/sub", name).resolve()) for name in ("absolute/x", "big")]')"
for file in $resolved; do echo new >$file; done; grep new lib/sub/absolute/x)sh");
}

TEST_F(LinkedData, TrackedLinksLeadToNoFileOfTheUsers) {
  write("disk/set/x", "precious");
  shell(R"(cd repo; ln -s $PWD/data inner; ln -s ../disk/set near; ln -s $(realpath near) far
           ln -s $PWD/data/new missing; ln -s /dev/null nowhere)");
  expect_private(R"sh(grep precious near/x; echo >nowhere
for file in inner/lib/a near/x far/x missing; do echo new >$(realpath $file); done
grep new data/lib/a; grep new data/new)sh");
  EXPECT_EQ(read("disk/set/x"), "precious");
  EXPECT_EQ(read_json("out/a/provenance.json")["git"]["dirty"], false);
}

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

TEST_F(LinkedData, AFileThatMayNotBeUpdatedIsNotCopied) {
  if (::geteuid() == 0) GTEST_SKIP() << "root may write to any file";
  shell("chmod a-w repo/data/big.bin");
  expect_private("if (: >>data/big.bin); then exit 1; fi");
  EXPECT_TRUE(fs::is_symlink(path("out/trees/a/data/big.bin")));
}

TEST_F(LinkedData, TwoRevisionsWithASetUpGetTheData) {
  expect_private("grep made data/lib/sub/deep/c",
                 "main --setup 'sed -i s/p/made/ data/lib/sub/deep/c'");
}

TEST_F(LinkedData, EachSideInstallsIntoItsOwnViewOfTheActiveEnvironment) {
  make_environment("repo/.venv");
  write("repo/.venv/bin/installer", "#!" + path("repo/.venv/bin/python").string() + R"(
import site
open(site.getsitepackages()[0] + "/added.py", "x")
)");
  fs::permissions(path("repo/.venv/bin/installer"), fs::perms::owner_all);
  activate("repo/.venv");
  expect_private("python -c 'import added'; . .venv/bin/activate; python -c 'import added'",
                 "--setup installer");
}

struct ChangeRow {
  const char* name;
  const char* job;
  const char* change;  ///< Shell text that another program runs in the checkout during each run.
  bool has_verdict;
};

class ChangeOfLinkedData : public LinkedData, public ::testing::WithParamInterface<ChangeRow> {};

TEST_P(ChangeOfLinkedData, PreventsAVerdictIfAJobReadsIt) {
  write_huge("repo/data/other.log");
  write("repo/small.log", "x");
  commit(std::string(GetParam().job) + "; cd $RUNBENCH_CHECKOUT_DIR; " + GetParam().change +
         "; echo tps: 100");
  if (GetParam().has_verdict) return expect_change(0);
  for (const Finished& finished : {ab("main -- sh train.sh"), runbench({"resume", "out"})}) {
    EXPECT_EQ(finished.code, 3);
    EXPECT_THAT(finished.err, HasSubstr("no verdict, because data that the jobs read has changed"));
    EXPECT_EQ(finished.out, "");
  }
}

INSTANTIATE_TEST_SUITE_P(
    WorkingTree, ChangeOfLinkedData,
    ::testing::Values(
        ChangeRow{"ReadFile", "head -c1 data/big.bin >/dev/null", "echo >>data/big.bin", false},
        ChangeRow{"UpdatedFile", "echo >>data/big.bin", "echo >>data/big.bin", false},
        ChangeRow{"ListedDirectory", "ls data/lib/", "touch data/lib/$$", false},
        ChangeRow{"FileInADirectory", "cat data/lib/sub/b", "echo >>data/lib/sub/b", false},
        ChangeRow{"InnerDirectory", "ls data/lib/sub", "touch data/lib/sub/$$", false},
        ChangeRow{"UnreadFileInADirectory", "cat data/lib/a", "echo >>data/lib/sub/b", true},
        ChangeRow{"CompiledModule", "cat data/lib/sub/__pycache__/*; ls data/lib/sub",
                  "mkdir -p data/lib/sub/__pycache__; echo >>data/lib/sub/__pycache__/b.pyc", true},
        ChangeRow{"UnreadLog", "ls -l data; head -c1 data/big.bin >/dev/null",
                  "echo >>data/other.log", true},
        ChangeRow{"LogThatBothWrite", "echo >>small.log", "echo >>small.log", true}),
    kRowName);

/// `append FILE` is a static program. With more arguments, it runs those as a command instead.
class StaticProgram : public LinkedData {
 protected:
  void SetUp() override {
    write("append.c", R"(#include <stdio.h>
#include <unistd.h>
int main(int count, char** words) {
  if (count > 2) return execvp(words[1], words + 1);
  FILE* file = fopen(words[1], "a");
  return file == NULL || fputs("x", file) < 0;
})");
    if (execute({"cc", "-static", "append.c", "-o", "bin/append"}).code != 0)
      GTEST_SKIP() << "no static program can be built";
  }

  bool has_namespaces() {
    return execute({"unshare", ::geteuid() == 0 ? "-m" : "-Urm", "true"}).code == 0;
  }
};

TEST_F(StaticProgram, CannotWriteToLinkedDataHoweverItIsStarted) {
  if (!has_namespaces()) GTEST_SKIP() << "mount namespaces are not allowed";
  expect_private(R"sh(append data/new; test -s data/new
for file in data/big.bin data/lib/sub/b data/lib/new; do
  if append $file || env append $file; then exit 1; fi
done
py 'import subprocess; assert subprocess.call(["append", "data/big.bin"]) == 1
child = os.posix_spawnp("append", ["append", "data/big.bin"], os.environ)
assert os.waitpid(child, 0)[1] == 256'
if py 'import ctypes; ctypes.CDLL(None).execlp(b"append", b"a", b"data/big.bin", None)'; then exit 1; fi
append sh -c 'echo new >>data/lib/a'; grep new data/lib/a)sh");
  const std::string before = times();
  EXPECT_EQ(ab("main -- append data/big.bin").code, 3);
  EXPECT_EQ(
      ab("main --setup 'cp " + path("bin/append").string() + " .' -- ./append data/lib/a").code, 3);
  EXPECT_EQ(times(), before);
}

TEST_F(StaticProgram, GetsCopiesOfItsArgumentsWhereNamespacesAreDenied) {
  // The filter binds only this thread, and the runbench that it starts.
  std::jthread([&] {
    ASSERT_TRUE(deny_system_calls({SYS_unshare}));
    expect_private("append data/lib/sub/b; grep x data/lib/sub/b");
  }).join();
}

TEST_F(StaticProgram, AContainerEngineIsNotConfinedAndItsWritePreventsAVerdict) {
  shell("cp bin/append bin/apptainer");
  commit("apptainer $1; echo tps: 100");
  expect_change(0, "main -- sh train.sh data/new");
  for (const char* words : {"-- sh train.sh data/big.bin", "-- sh train.sh data/lib/sub/b",
                            "--setup 'apptainer data/lib/a' -- sh train.sh data/new"}) {
    const Finished finished = ab(std::string("main ") + words);
    EXPECT_EQ(finished.code, 3) << words;
    EXPECT_THAT(finished.err, HasSubstr("there is no verdict")) << words;
  }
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
