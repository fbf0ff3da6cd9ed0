// Crashes of real shells and of a real Python, which a wrapper hides behind an exit code of 0.
#include "cli/shell_jobs.hpp"

namespace runbench::test {
namespace {

class Crashes : public ShellJobs {
 protected:
  Value failure_of(const std::string& script, const Words& flags = {}) {
    return run_of(json_of(job(script, flags), 3))["failure"];
  }
};

TEST_F(Crashes, AShellsReportOfASignalFailsTheRun) {
  write("train.sh", "ulimit -c 0; echo tps: 100; echo tps: 100; kill -$1 $$\n");
  write("wrapper.sh", "sh train.sh $1\necho finished\n");
  for (const std::string shell : {"bash", "sh"}) {
    for (const std::string signal : {"KILL", "ABRT", "BUS", "ILL", "FPE", "TERM", "XCPU"}) {
      EXPECT_THAT(failure_of(shell + " wrapper.sh " + signal)["message"].text(),
                  HasSubstr("SIG" + signal))
          << shell;
    }
  }
}

TEST_F(Crashes, AScriptMayKillItsOwnMonitor) {
  write("wrapper.sh", "sleep 60 &\necho tps: 100\nkill -$1 $!\nwait $!\nexit 0\n");
  for (const std::string signal : {"TERM", "KILL"})
    EXPECT_EQ(runbench(job("bash wrapper.sh " + signal)).code, 0) << signal;
}

TEST_F(Crashes, APythonExceptionFailsTheRunBehindAPipe) {
  const std::string python = "python3 train.py 2>&1 | cat";
  const std::string trains = "print('tps: 100', flush=True)\n";
  const std::vector<std::pair<std::string, std::string>> rows{
      {"next(iter([]))", "StopIteration"},
      {"import queue; queue.Queue().get_nowait()", "_queue.Empty"},
      {"class Boom(BaseException): pass\nraise Boom('two\\nlines')", "Boom: two"},
      {"try: {}['key']\nexcept KeyError: raise RuntimeError('later')", "KeyError: 'key'"},
  };
  for (const auto& [code, message] : rows) {
    write("train.py", trains + code + '\n');
    EXPECT_EQ(failure_of(python)["message"].text(), message);
  }
  write("train.py", trains + "class Loader:\n  def __del__(self): 1 / 0\nloader = Loader()\n");
  EXPECT_EQ(runbench(job(python)).code, 0) << "Python ignores an exception in a destructor";
}

TEST_F(Crashes, TextThatAFinishedTrainerGeneratesIsNoCrash) {
  const auto traceback_in = [](const std::string& file) {
    return "print(\"\"\"Traceback (most recent call last):\n  File \"" + file +
           "\", line 1, in <module>\n    x\nNameError: x\"\"\")";
  };
  write("save.py", "raise OSError('cannot save')\n");
  struct Row {
    std::string why, code;
    int wanted;
  };
  const std::vector<Row> rows{
      {"a sample holds a traceback", traceback_in("a.py"), 0},
      {"it names an absolute path", traceback_in("/no/such/a.py"), 0},
      {"a sample holds a signal's name", "print('He was\\nKilled\\nin action')", 0},
      {"the script hides its own crash", "try: 1 / 0\nexcept Exception: traceback.print_exc()", 3},
      {"it hides the crash of a child", "subprocess.run([sys.executable, 'save.py'])", 3},
      {"its shell reports a child", R"(os.system('sh -c "kill -9 \\$\\$"; true'))", 3},
  };
  // The interpreter is named in full, because a wrapper such as pyenv's starts other processes.
  const std::string python =
      execute({"python3", "-c", "import sys; print(end=sys.executable)"}).out;
  for (const Row& row : rows) {
    write("train.py",
          "import os, subprocess, sys, traceback\nprint('tps: 100\\ndone')\n" + row.code);
    const Finished finished = runbench({"run", "--metric", "throughput=tps: (\\S+)",
                                        "--done-pattern", "^done", "--", python, "train.py"});
    EXPECT_EQ(finished.code, row.wanted) << row.why << '\n' << finished.out;
  }
}

TEST_F(Crashes, TheLastMessageOfAWrapperOrOfNativeCodeFailsTheRun) {
  const std::string trained = "{'train_runtime': 9.0, 'train_loss': 2.5, 'epoch': 1}\n";
  const std::vector<std::pair<std::string, Value>> rows{
      {"make[1]: *** [Makefile:3: train] Error 137", "exit"},
      {"command terminated with exit code 1", "exit"},
      {"pdsh@n0: n1: ssh exited with exit code 1", "exit"},
      {"Connection to n1 closed by remote host.", "exit"},
      {"python3: can't open file '/x/save.py': [Errno 2] No such file or directory", "exit"},
      {"run.sh: 5: torchrun: not found", "exit"},
      {"F0101 12:00:00.0 12 client.cc:100] Check failed: x == y", "exit"},
      {"python: a.cpp:12: void f(): Assertion `x' failed.", "exit"},
      {"[n1:12] *** Process received signal ***", "exit"},
      {"LLVM ERROR: out of memory", "oom"},
      {"make: [Makefile:3: clean] Error 1 (ignored)", {}},
      {"Connection to n1 closed.", {}},
      {"run.sh: line 5: nvidia-smi: command not found", {}},
      {"slurmstepd: error: Exceeded job memory limit at some point.", {}},
  };
  for (const auto& [line, kind] : rows)
    EXPECT_EQ(parse_log(trained + line + '\n')["failure"]["kind"], kind) << line;
}

TEST_F(Crashes, ACountThatStartsAgainAfterAnErrorIsARestart) {
  const std::string steps = "for i in 1 2 3; do echo step $i tps: 100; done\n";
  const std::string error = "echo CUDA out of memory\n";
  const Words counted{"--step-pattern", "step (\\d+)"};
  EXPECT_EQ(failure_of(steps + error + steps, counted)["kind"], "oom");
  EXPECT_EQ(failure_of(steps + "echo Killed\n" + steps, counted)["line"], 4);
  EXPECT_EQ(runbench(job(steps + steps, counted)).code, 0) << "two epochs";
  EXPECT_EQ(runbench(job(steps + steps + error + steps, counted)).code, 0)
      << "the epoch was whole, so training went on";
}

TEST_F(Crashes, SoIsAProgressBarThatStartsAgainUnfinished) {
  const std::string bar =
      "for i in 1 2 3; do echo \"9%|#| $i/$1 [00:01<00:09, tps: 10$i ]\"; done\n";
  write("bar.sh", bar);
  EXPECT_EQ(failure_of("sh bar.sh 9; echo Killed; sh bar.sh 9")["line"], 4);
  EXPECT_EQ(runbench(job("sh bar.sh 3; echo CUDA out of memory; sh bar.sh 3")).code, 0);
}

TEST_F(Crashes, ATrainerThatResumesFromAnEarlierEpochHadCrashed) {
  const auto step = [](const std::string& epoch) {
    return "{'loss': 2.5, 'learning_rate': 0.1, 'epoch': " + epoch + "}\n";
  };
  const std::string log = step("0.1") + step("0.2") + step("0.3") + "CUDA out of memory\n" +
                          step("0.2") + step("0.3") + step("0.4") +
                          "{'train_runtime': 9.0, 'train_loss': 2.5, 'epoch': 0.4}\n";
  EXPECT_EQ(parse_log(log)["failure"]["kind"], "oom");
}

TEST_F(Crashes, ALimitAfterTheClosingLineIsCalledAHang) {
  const Value failure = failure_of("echo tps: 100; echo done; sleep 60",
                                   {"--done-pattern", "done", "--timeout", "2s"});
  EXPECT_EQ(failure["kind"], "timeout");
  EXPECT_THAT(failure["hint"].text(), HasSubstr("more time would not help"));
}

}  // namespace
}  // namespace runbench::test
