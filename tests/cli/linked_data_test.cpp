// The jobs of `ab` read the user's large data through links, and cannot write to it.
#include <unistd.h>

#include <functional>
#include <thread>

#include "cli/working_trees.hpp"
#include "support/seccomp.hpp"
#include "system/system_calls.hpp"

namespace runbench::test {
namespace {

struct WriteRow {
  const char* name;
  const char* script;  ///< Shell text that must succeed. `py` runs Python text.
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
        WriteRow{"SpawnedInside", R"(py 'import ctypes; c = ctypes.CDLL(None)
actions = ctypes.create_string_buffer(256); c.posix_spawn_file_actions_init(actions)
c.posix_spawn_file_actions_addchdir_np(actions, b"data/lib/sub")
words = (ctypes.c_char_p * 4)(b"sh", b"-c", b"echo new >b", None)
c.posix_spawnp(ctypes.byref(ctypes.c_int()), b"sh", actions, None, words, None); os.wait()'
grep new data/lib/sub/b)"},
        WriteRow{"ResolvedPath",
                 "py 'pathlib.Path(\"data/big.bin\").resolve().write_text(\"new\")'; "
                 "echo new >$(realpath data/lib/a); grep new data/big.bin; grep new data/lib/a"},
        WriteRow{"NativeCode",
                 "py 'sqlite3.connect(\"data/lib/sub/db\").execute(\"create table t(x)\")'"},
        WriteRow{"LongPath", R"sh(long=data/lib/sub/$(printf '%0200d/' 1 2 3 4 5); mkdir -p $long
ln -s $PWD/data/lib/a $long/mine; cd $long; echo new >$(realpath mine); echo new >../../../../../b
cd $OLDPWD; grep new data/lib/a; grep new data/lib/sub/b)sh"},
        WriteRow{"RanksAtOnce",
                 "for i in 1 2 3 4; do echo $i >>data/lib/sub/b & done; wait; "
                 "test $(wc -l <data/lib/sub/b) = 5"},
        WriteRow{
            "ScriptSetsThePreload",
            "LD_PRELOAD=libm.so.6 sh -c 'echo >data/big.bin'; env -i sh -c 'echo >data/lib/a'"},
        WriteRow{"ScriptSetsThePreloadAndCallsSystem",
                 R"sh(py 'os.environ["LD_PRELOAD"] = "libm.so.6"
assert os.system("grep -q libm.so /proc/$$/maps && echo >data/big.bin") == 0')sh"},
        WriteRow{"ScriptClearsTheEnvironmentAndCallsPopen",
                 R"sh(py 'import ctypes; libc = ctypes.CDLL(None); os.environ.clear()
libc.popen(b"echo new >data/big.bin", b"r"); os.wait()'; grep new data/big.bin)sh"}),
    kRowName);

TEST_F(LinkedData, TheSmallestThreadMayUseItAlsoInASignalHandlerAndAfterVfork) {
  write("small.c", R"(#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
void check(int is_done) { if (!is_done) _exit(1); }
void handle(int signal) { check(write(open("data/lib/a", O_WRONLY), "new", 3) == 3); }
void* work(void* unused) {
  check(fopen("data/big.bin", "r") && fopen("data/big.bin", "w"));
  int deep = open("data/lib/sub/deep/", O_RDONLY);
  check(realpath("data/lib/sub/b", NULL) && renameat(deep, "c", deep, "../moved") == 0);
  pid_t child = vfork();
  if (child == 0) {
    dup2(open("data/lib/sub/b", O_WRONLY), 1);
    _exit(execlp("echo", "echo", "new", NULL));
  }
  int status = 1;
  check(waitpid(child, &status, 0) == child && status == 0);
  return NULL;
}
void* interrupt(void* unused) { return raise(SIGUSR1), NULL; }
int main() {
  signal(SIGUSR1, handle);
  pthread_attr_t small;
  pthread_attr_init(&small);
  check(pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN) == 0);
  pthread_t thread;
  check(pthread_create(&thread, &small, interrupt, NULL) == 0 && pthread_join(thread, NULL) == 0);
  check(pthread_create(&thread, &small, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
})");
  shell("mkdir -p bin; cc small.c -pthread -Wl,-z,now -o bin/small");
  expect_private("small; grep new data/lib/a; grep new data/lib/sub/b; test -e data/lib/sub/moved");
}

TEST_F(LinkedData, TheUsersPreloadStaysAndThePathMayHaveASpace) {
  env["LD_PRELOAD"] = "libm.so.6";
  fs::create_directory(path("my results"));
  fs::create_directory_symlink("my results", path("out"));
  expect_private(R"sh(grep -q libm.so /proc/$$/maps; env -i sh -c 'echo >data/big.bin'
py 'os.environ["LD_LIBRARY_PATH"] = "/opt/cuda"; os.system("echo >data/lib/a")')sh");
}

TEST_F(LinkedData, APathWithAColonIsRefused) {
  fs::create_directory(path("12:00"));
  fs::create_directory_symlink("12:00", path("out"));
  commit("echo >data/big.bin; echo tps: 100");
  const std::string before = times();
  const Finished finished = ab("main -- sh train.sh");
  EXPECT_EQ(finished.code, 2);
  EXPECT_THAT(finished.err, HasSubstr("has a colon"));
  EXPECT_EQ(times(), before);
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

TEST_F(LinkedData, AFileThatMayNotBeUpdatedIsNotCopied) {
  if (::geteuid() == 0) GTEST_SKIP() << "root may write to any file";
  shell("chmod a-w repo/data/big.bin");
  expect_private("if (: >>data/big.bin); then exit 1; fi");
  EXPECT_TRUE(fs::is_symlink(path("out/trees/a/data/big.bin")));
}

TEST_F(LinkedData, ApptainerGetsACopyOfAnOverlayThatItMayWrite) {
  write("bin/apptainer", "#!/bin/sh\n");
  fs::permissions(path("bin/apptainer"), fs::perms::owner_all);
  write_huge("repo/data/other.bin");
  expect_private("apptainer exec --overlay data/big.bin --overlay data/other.bin:ro image true");
  EXPECT_FALSE(fs::is_symlink(path("out/trees/a/data/big.bin")));
  EXPECT_TRUE(fs::is_symlink(path("out/trees/a/data/other.bin")));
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

  void expect_confined() {
    expect_private(
        R"sh(append data/new; test -s data/new; append $(command -v append).log
for file in data/big.bin data/lib/sub/b data/lib/new; do
  if append $file || env append $file; then exit 1; fi
done
(cd $(dirname $(command -v append)); if env PATH=:/bin append $OLDPWD/data/big.bin; then exit 1; fi)
py 'import subprocess; assert subprocess.call(["append", "data/big.bin"]) == 1
child = os.posix_spawnp("append", ["append", "data/big.bin"], os.environ)
assert os.waitpid(child, 0)[1] == 256'
if py 'import ctypes; ctypes.CDLL(None).execlp(b"append", b"a", b"data/big.bin", None)'; then exit 1; fi
append sh -c 'echo new >>data/lib/a'; grep new data/lib/a)sh");
    const std::string before = times();
    EXPECT_EQ(ab("main -- append data/big.bin").code, 3);
    const std::string setup = "--setup 'cp " + path("bin/append").string() + " .'";
    EXPECT_EQ(ab("main " + setup + " -- ./append data/lib/a").code, 3);
    EXPECT_EQ(times(), before);
  }

  /// The filter binds only one thread, and the runbench that it starts.
  static void without(const std::vector<unsigned>& calls, const std::function<void()>& test) {
    std::jthread([&] {
      ASSERT_TRUE(deny_system_calls(calls));
      test();
    }).join();
  }

  void expect_refused(const std::string& words, const std::string& program) {
    const std::string before = times();
    const Finished finished = ab("main " + words);
    EXPECT_EQ(finished.code, 3) << words;
    EXPECT_THAT(finished.err, HasSubstr("RUNBENCH_TRUSTED_PROGRAMS=" + program)) << words;
    EXPECT_EQ(times(), before) << words;
  }
};

TEST_F(StaticProgram, CannotWriteToLinkedDataHoweverItIsStarted) {
  if (execute({"unshare", ::geteuid() == 0 ? "-m" : "-Urm", "true"}).code != 0)
    GTEST_SKIP() << "mount namespaces are not allowed";
  expect_confined();
}

TEST_F(StaticProgram, CannotWriteToLinkedDataWhereNamespacesAreDenied) {
  if (::syscall(SYS_landlock_create_ruleset, nullptr, 0UL, 1U) < 1)
    GTEST_SKIP() << "this kernel has no Landlock";
  without({SYS_unshare}, [&] { expect_confined(); });
}

TEST_F(StaticProgram, DoesNotStartWhereNothingCanConfineIt) {
  without({SYS_unshare, SYS_landlock_create_ruleset}, [&] {
    commit("append data/big.bin; echo tps: 100");
    expect_refused("-- sh train.sh", "append");
    expect_refused("-- append data/lib/a", "append");
    shell("cp bin/append bin/wandb-core; cp bin/append bin/git-lfs");
    expect_refused("-- wandb-core data/lib/a", "wandb-core");
    expect_refused("-- git-lfs data/lib/a", "git-lfs");
    expect_private("git-lfs filter-process");
  });
}

/// The loader's name lies where patchelf would put it, beyond the head of the file.
TEST_F(StaticProgram, IsNeitherAPatchedProgramNorTheLoader) {
  shell("cc append.c -Wl,--section-start=.interp=0x100000 -o bin/moved");
  without({SYS_unshare, SYS_landlock_create_ruleset},
          [&] { expect_private("moved data/big.bin; ldd /bin/sh"); });
}

TEST_F(StaticProgram, IsFoundInTheDefaultPath) {
  if (execute({"sh", "-c", "test -x /bin/busybox && ! ldd /bin/busybox"}).code != 0)
    GTEST_SKIP() << "no static busybox is installed";
  without({SYS_unshare, SYS_landlock_create_ruleset}, [&] {
    commit("env -i busybox touch data/big.bin; echo tps: 100");
    expect_refused("-- sh train.sh", "busybox");
  });
}

TEST_F(StaticProgram, ThatRunsCommandsElsewhereDoesNotStart) {
  shell(
      "for name in sudo sg docker; do cp bin/append bin/$name; done; ln -s data/big.bin repo/exec");
  commit(R"("$@"; echo tps: 100)");
  expect_refused("-- sh train.sh sudo data/big.bin", "sudo");
  expect_refused("-- sh train.sh docker exec", "docker");
  expect_refused("-- sudo data/big.bin", "sudo");
  expect_refused("-- sg data/big.bin", "sg");
  expect_refused("--setup 'sudo data/big.bin' -- sh train.sh", "sudo");
  expect_refused("--setup 'sh -c \"sudo data/big.bin; true\"' -- sh train.sh", "sudo");
  expect_change(0, "main -- sh train.sh docker ps");
}

TEST_F(StaticProgram, IsNotHiddenBehindAStaticUv) {
  shell(R"(cp bin/append bin/uv; cp bin/append bin/sudo
printf '#!/bin/sh\nexec "$@"' >bin/run; chmod +x bin/run)");
  commit(R"(uv run "$@" && echo tps: 100)");
  without({SYS_unshare, SYS_landlock_create_ruleset}, [&] {
    expect_change(0, "main -- sh train.sh echo sudo");
    expect_refused("-- sh train.sh append data/big.bin", "uv");
  });
  expect_refused("-- sh train.sh sudo data/big.bin", "uv");
}

TEST_F(StaticProgram, ThatTheUserTrustsStartsAndItsWritePreventsAVerdict) {
  shell("cp bin/append bin/sudo");
  env["RUNBENCH_TRUSTED_PROGRAMS"] = "su,sudo";
  commit("sudo $1; echo tps: 100");
  expect_change(0, "main -- sh train.sh data/new");
  for (const char* words : {"-- sh train.sh data/big.bin", "-- sh train.sh data/lib/sub/b",
                            "--setup 'sudo data/lib/a' -- sh train.sh data/new"}) {
    const Finished finished = ab(std::string("main ") + words);
    EXPECT_EQ(finished.code, 3) << words;
    EXPECT_THAT(finished.err, HasSubstr("there is no verdict")) << words;
  }
}

TEST_F(WorkingTree, AnyProgramStartsIfNothingIsLinked) {
  write("bin/sudo", "#!/bin/sh\nexec \"$@\"\n");
  fs::permissions(path("bin/sudo"), fs::perms::owner_all);
  expect_change(0, "main -- sudo sh train.sh");
}

}  // namespace
}  // namespace runbench::test
