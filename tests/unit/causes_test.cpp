#include "formats/text.hpp"
#include "system/job_exit.hpp"
#include "unit/log_reading.hpp"

namespace runbench::test {
namespace {

const std::string kHeader = "Traceback (most recent call last):\n";
const std::string kTrace = kHeader + "  File \"t.py\", line 1, in <module>\n";
const std::string kCaught = kHeader + "  File \"t.py\", line 9, in upload\n";
const std::string kOom =
    "[rank1]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB\n";
const std::string kNccl = "torch.distributed.DistBackendError: NCCL error in: x.cpp\n";
const std::string kEcho = "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n";
const std::string kSteps = "step 1 loss 3\nstep 2 loss 2\n";
const std::string kMoreSteps = "step 3 loss 2\nstep 4 loss 2\n";

/// Puts the prefix before each line.
std::string behind(const std::string& prefix, const std::string& lines) {
  return prefix + formats::replaced(lines.substr(0, lines.size() - 1), "\n", '\n' + prefix) + '\n';
}

class Causes : public LogReading {
 protected:
  struct Row {
    std::string why, log;
    std::string wanted;  ///< A status, or a kind of failure and its line, as in `oom@3`.
    std::string message;
  };

  void expect(const std::vector<Row>& rows) {
    for (const Row& row : rows) {
      SCOPED_TRACE(row.why);
      const RunResult run = read(row.log);
      EXPECT_EQ(run.failure
                    ? detail::name_of(run.failure->kind) + '@' + std::to_string(run.failure->line)
                    : detail::name_of(run.status),
                row.wanted);
      EXPECT_THAT(run.failure.value_or(Failure()).message, HasSubstr(row.message));
      for (const std::size_t chunk : {1, 7, 50})
        EXPECT_EQ(detail::encode(read(row.log, chunk)), detail::encode(run)) << chunk;
    }
  }
};

TEST_F(Causes, TheFirstCauseIsBlamed) {
  const std::string cancelled = "slurmstepd: error: *** STEP 7.0 ON n0 CANCELLED AT 2026-01-01";
  const std::string timed_out = "[Rank 0] Watchdog caught collective operation timeout: Work\n";
  expect({
      {"a healthy mention",
       "ENV[TORCH_NCCL_ASYNC_ERROR_HANDLING] = 1\nERROR: pip\n" + kSteps + "end\n", "ok"},
      {"no closing line", kSteps, "incomplete"},
      {"not the launcher's echo", kOom + kTrace + kEcho, "oom@1"},
      {"memory outranks what it did to other ranks", kNccl + kOom, "oom@2"},
      {"so does an exception that came first", kTrace + "ValueError: bad\n" + kNccl + kEcho,
       "exit@3"},
      {"a collective's failure", kSteps + kNccl + kEcho, "collective@3"},
      {"a device fault inside one",
       "DistBackendError: CUDA error: an illegal memory access was encountered\n", "device@1"},
      {"another rank finishes its step", kOom + "step 1 loss 3\n" + kEcho, "oom@1"},
      {"an error that training survived", kOom + kSteps + kNccl, "collective@4"},
      {"an earlier attempt", kOom + kEcho + "start\n" + kSteps + "end\n", "ok"},
      {"a crash after the closing line", kSteps + "end\n" + kEcho, "exit@4"},
      {"an exception at shutdown",
       kSteps + "Exception ignored in: <x>\n" + kTrace + "OSError: closed\n", "incomplete"},
      {"a loss that recovers from NaN", "step 1 loss nan\nstep 2 loss 1\nend\n", "diverged@1"},
      {"a rank that was killed",
       "gloo/transport/tcp/pair.cc:1] Connection reset by peer\nfailed (exitcode: -9) local_rank: "
       "1\n" +
           kEcho,
       "exit@2"},
      {"a cause within an exception's message",
       kTrace + "RuntimeError: error code is 107020\nEE1002: Stream synchronize timeout.\n",
       "device@4"},
      {"but not another rank's", kTrace + "RuntimeError: shapes differ\n" + kTrace + kNccl,
       "exit@3"},
      {"a scheduler's cancellation",
       kSteps + "slurmstepd: error: *** JOB 1 ON n0 CANCELLED AT 2021-05-23T08:45:57 ***\n",
       "cancelled@3"},
      {"a refused flag", "train.py: error: unrecognized arguments: --x\n", "usage@1"},
      {"more ranks than devices",
       kTrace + "RuntimeError: CUDA error: invalid device ordinal\n" + kEcho, "usage@3"},
      {"the same from NCCL",
       kNccl + "Duplicate GPU detected : rank 0 and rank 1 both on CUDA device 4000\n", "usage@2"},
      {"the host's memory", "trainer: std::bad_alloc\n", "oom@1"},
      {"a rank that crashed, not the peer that lost it",
       kSteps + kNccl + kTrace + "KeyError: 'x'\n", "exit@6"},
      {"a time-out, not the garbage size that follows",
       timed_out + "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate more than 1EB\n",
       "collective@1"},
      {"a time-out, not the abort that follows",
       timed_out + "terminate called after throwing\nfailed (exitcode: -6) local_rank: 0\n",
       "collective@1"},
      {"a task's signal, not the step's cancellation",
       "srun: error: n2: task 3: Bus error\n" + cancelled + " ***\n", "exit@1"},
      {"a task's exit code likewise",
       "srun: error: n2: tasks 0-3: Exited with exit code 1\n" + cancelled + " ***\n", "exit@1"},
      {"the time limit, not the killing that follows",
       kSteps + cancelled + " DUE TO TIME LIMIT ***\nsrun: error: n2: task 3: Killed\n",
       "timeout@3"},
      {"a hang after training", kSteps + "end\n" + cancelled + " DUE TO TIME LIMIT ***\n",
       "timeout@4", "training had finished"},
      {"a signal from outside, not the workers' errors",
       "Received 1 death signal, shutting down workers\n" + kTrace + "BrokenPipeError: x\n",
       "exit@1", "SIGHUP"},
      {"a crash, not an exception that was logged before it",
       kCaught + "OSError: offline\n" + kTrace + "KeyError: 'x'\n", "exit@6"},
      {"a long line keeps the words that matter",
       std::string(400, '#') + " exits with return code = -9\n", "exit@1", "return code = -9"},
      {"a quoted command is abridged",
       "['python', '-u', 't.py', '--key', 'abc'] exits with return code = 1\n", "exit@1",
       "['python', '-u', 't.py', ...] exits"},
  });
  EXPECT_EQ(read("[1,0]<stderr>:[rank3]: CUDA out of memory.\n").failure.value().message,
            "CUDA out of memory.");
}

TEST_F(Causes, AnExceptionOfAnyNameIsSeenBehindAnyPrefix) {
  for (const std::string name :
       {"StopIteration", "_queue.Empty", "socket.timeout: timed out", "Boom: no luck", "OOM",
        "stop", "__main__.train.<locals>.Abort: 3", "SystemExit: 3", "KeyboardInterrupt"}) {
    for (const std::string prefix :
         {"", "[rank3]: ", "[rank0]:[rank0]: ", " 7: ", "[1,0]<stderr>:", "[pod/train-0/main] ",
          "trainer-1  | ", "(RayTrainWorker pid=55) ", "2026-01-02T03:04:05.123Z stderr F "}) {
      expect({{prefix + name, kSteps + behind(prefix, kTrace + "    step()\n" + name + '\n'),
               "exit@6", name}});
    }
  }
}

TEST_F(Causes, ATracebackIsFollowedByItsStructure) {
  const std::string during =
      "During handling of the above exception, another exception occurred:\n";
  const std::string from = "The above exception was the direct cause of the following exception:\n";
  const std::string frame = "  File \"t.py\", line 1, in <module>\n";
  expect({
      {"timestamps of different lengths",
       "2026-01-02T03:04:05.1Z " + kHeader + "2026-01-02T03:04:05.123Z " + frame +
           "2026-01-02T03:04:06Z Boom\n",
       "exit@3", "Boom"},
      {"a progress bar before the header", " 5%|#| 1/20 [00:01<00:19]" + kTrace + "Boom\n",
       "exit@3"},
      {"a logger before the header", "ERROR:root:" + kTrace + "Boom\n", "exit@3"},
      {"ranks that take turns",
       "[rank0]: " + kHeader + "[rank1]: " + kHeader + "[rank1]: " + frame + "[rank0]: " + frame +
           "[rank2]: Saving\n[rank1]: First\n[rank0]: Second\n",
       "exit@6", "First"},
      {"other output in the middle", kTrace + "tps: 100\nEpoch: 3\n" + frame + "Boom\n", "exit@6"},
      {"a log that ends among the frames", kSteps + kTrace, "exit@4", "not in the log"},
      {"source code is no message",
       kTrace + "    raise Boom(\"CUDA out of memory\" if full else \"x\")\nBoom: x\n", "exit@4"},
      {"a syntax error has no header",
       "  File \"t.py\", line 1\n    def f(:\n          ^\nSyntaxError: invalid syntax\n",
       "exit@4"},
      {"a message on the next line",
       kTrace +
           "torch._dynamo.exc.BackendCompilerFailed: backend='inductor' raised:\nno compiler\n",
       "exit@3", "raised: no compiler"},
      {"the first of a chain", kCaught + "KeyError: 1\n" + during + kTrace + kNccl, "exit@3"},
      {"unless what was raised from it says more",
       kCaught + "RuntimeError: reset\n" + from + kTrace + "api.RendezvousConnectionError: x\n",
       "collective@7"},
      {"a worker's exception, not its wrapper",
       kTrace + "KeyError: Caught KeyError in DataLoader worker process 0.\nOriginal " + kCaught +
           "KeyError: 'label'\n",
       "exit@6"},
      {"a member of a group",
       "  + Exception Group " + kHeader + "  | " + frame +
           "  | ExceptionGroup: tasks (1 sub-exception)\n  +-+------ 1 ------\n    | Boom: x\n",
       "exit@5", "Boom: x"},
      {"a member with a traceback",
       "  + Exception Group " + kHeader + "  | " + frame +
           "  | ExceptionGroup: tasks (1 sub-exception)\n  +-+------ 1 ------\n" +
           behind("    | ", kCaught + "Boom: x\n"),
       "exit@7", "Boom: x"},
      {"Rich's box",
       "╭─── Traceback (most recent call last) ───╮\n│ t.py:3 in <module> │\n│ ❱ 3 step() │\n"
       "╰───╯\nBoom: x\n",
       "exit@5", "Boom: x"},
      {"IPython's header", "Boom    Traceback (most recent call last)\n----> 1 step()\nBoom: x\n",
       "exit@3"},
  });
}

TEST_F(Causes, OnlyATracebackThatEndsTheJobFailsIt) {
  const std::string done = kSteps + "end\n";
  const std::string ignored = "Exception ignored in: <function f>\n";
  const std::string thread = "Exception in thread Thread-1:\n" + kHeader +
                             "  File \"threading.py\", line 9, in _bootstrap_inner\n";
  expect({
      {"training goes on", kSteps + kTrace + "Boom\n" + kMoreSteps + "end\n", "ok"},
      {"for one step, which is the last", kSteps + kTrace + "Boom\nstep 3 loss 2\nend\n", "ok"},
      {"a bar is drawn once more at exit", kSteps + kTrace + "Boom\nstep 3 loss 2\n", "exit@5"},
      {"main catches a failed upload",
       kSteps + kHeader + "  File \"t.py\", line 9, in main\nOSError: x\nend\n", "ok"},
      {"main catches the end of training",
       kSteps + kHeader +
           "  File \"t.py\", line 9, in main\n  File \"t.py\", line 2, in train\nOSError: x\nend\n",
       "exit@6"},
      {"the program's own thread dies",
       kSteps + thread + "  File \"t.py\", line 2, in worker\nValueError: x\n", "exit@7"},
      {"a library's thread dies",
       kSteps + thread +
           "  File \"/e/lib/python3.12/site-packages/a.py\", line 2, in f\nValueError: x\nend\n",
       "ok"},
      {"an ignored exception", done + ignored + kTrace + kOom.substr(9), "ok"},
      {"its chain too",
       done + ignored + kCaught + "Boom\nDuring handling of the above exception, another\n" +
           kTrace + "OSError: x\n",
       "ok"},
      {"two workers that write at once",
       done + "Exception ignored in: " + ignored + kHeader + kTrace + "AssertionError: child\n" +
           "  File \"t.py\", line 1, in f\nAssertionError: child\n",
       "ok"},
      {"but not the next traceback", done + ignored + kCaught + "Boom\n" + kTrace + "Crash\n",
       "exit@10"},
      {"nor one after an ignored exception that had none",
       done + ignored + "BrokenPipeError: x\n" + kTrace + "Crash\n", "exit@8"},
      {"nor another rank's", done + "0: " + ignored + behind("1: ", kTrace + "Crash\n"), "exit@7"},
      {"logging's own error",
       done + "--- Logging error ---\n" + kTrace + "TypeError: x\nCall stack:\n" +
           "  File \"t.py\", line 1, in <module>\nMessage: 'x'\n",
       "ok"},
      {"multiprocessing's clean-up",
       kSteps + kHeader + "  File \"util.py\", line 3, in _run_finalizers\nOSError: busy\n",
       "incomplete"},
      {"a helper thread", kSteps + thread + "OSError: closed\n", "incomplete"},
      {"the thread that trains", kSteps + thread + "  File \"t.py\", line 2, in train\nBoom\n",
       "exit@7"},
      {"a stack that the program printed", done + "  File \"t.py\", line 1, in f\n    g()\nDone\n",
       "ok"},
      {"a mention", done + "The answer: Traceback (most recent call last): is a header\n", "ok"},
      {"an exception that was caught after the closing line", done + kCaught + "OSError: x\n",
       "ok"},
      {"or just before it", kSteps + kCaught + "OSError: x\nend\n", "ok"},
      {"one that was not caught", done + kTrace + "OSError: x\n", "exit@6"},
      {"one that Hydra reports",
       done + "Error executing job with overrides: []\n" + kCaught + "Boom\n", "exit@7"},
      {"a wrapper prints the closing line", kSteps + kTrace + "Boom\nend\n", "exit@5"},
  });
}

TEST_F(Causes, AShellsReportOfASignalIsSeen) {
  const std::vector<std::pair<std::string, std::string>> reports{
      {"run.sh: line 3:  812 Killed                  python train.py", "SIGKILL"},
      {"run.sh: line 3: 81234 Aborted                 (core dumped) python train.py", "SIGABRT"},
      {"run.sh: line 1:   812 Floating point exceptionpython train.py", "SIGFPE"},
      {"      813 Illegal instruction     | python train.py", "SIGILL"},
      {"[1]+  Bus error               python train.py", "SIGBUS"},
      {"Killed", "SIGKILL"},
      {"Terminated", "SIGTERM"},
      {"Quit", "SIGQUIT"},
      {"Hangup", "SIGHUP"},
      {"CPU time limit exceeded (core dumped)", "SIGXCPU"},
      {" 3: Bad system call", "SIGSYS"},
      {" 40%|####      | 4/10 [00:04<00:06,  1.00it/s]Killed", "SIGKILL"},
      {"zsh: segmentation fault (core dumped)  python train.py", "SIGSEGV"},
      {"[1]    812 abort      python train.py", "SIGABRT"},
  };
  for (const auto& [line, name] : reports) expect({{line, kSteps + line + '\n', "exit@3", name}});
  expect({
      {"on the line of the last step", "step 1 loss 3\nstep 2 loss 2 ]Killed\n", "exit@2"},
      {"a monitor that the script ends",
       kSteps + "run.sh: line 9: 811 Killed                  nvidia-smi -l 1\n", "incomplete"},
      {"a helper that it ends after training", kSteps + "end\nTerminated\n", "ok"},
      {"a helper or a trainer, with nothing to tell which", kSteps + "Terminated\n", "exit@3"},
      {"a process that the supervisor ends", kSteps + system::kCleanupNotice + "\nTerminated\n",
       "incomplete"},
      {"a trainer that is killed while it saves", kSteps + "end\nKilled\n", "exit@4"},
      {"the words in a sentence", kSteps + "Killed 3 idle workers\nStatus: Aborted\nend\n", "ok"},
  });
}

TEST_F(Causes, ACrashFailsTheRunThoughItStartsAgain) {
  const std::string crash = kTrace + "Boom\n";
  const std::string ranks = "step 1 loss 3\nstep 1 loss 3\nstep 2 loss 2\nstep 3 loss 2\n";
  expect({
      {"a new attempt", kSteps + crash + "start\n" + kSteps + "end\n", "exit@5", "started again"},
      {"a count that starts again", kSteps + kOom + kSteps + kMoreSteps + "end\n", "oom@3"},
      {"one that goes back to a checkpoint",
       kSteps + kMoreSteps + crash + kMoreSteps + "step 5 loss 2\nstep 6 loss 2\nend\n", "exit@7"},
      {"one that repeats its last step", kSteps + crash + "step 2 loss 2\n" + kMoreSteps + "end\n",
       "exit@5"},
      {"one that says that it resumes, though the count goes on",
       kSteps + crash + "Resuming from checkpoint at step 2\n" + kMoreSteps + "end\n", "exit@5",
       "started again"},
      {"one that names only a folder",
       kSteps + crash + "Auto-resuming from runs/a\n" + kMoreSteps + "end\n", "exit@5"},
      {"a script that goes on",
       kSteps + crash + "continuing training from step 2\n" + kMoreSteps + "end\n", "ok"},
      {"a transfer that resumes", kSteps + crash + "resuming the upload\n" + kMoreSteps + "end\n",
       "ok"},
      {"one that loads its checkpoint",
       kSteps + crash + "=> loaded checkpoint 'last.pt'\n" + kMoreSteps + "end\n", "exit@5"},
      {"a checkpoint that is loaded long after an error",
       kSteps + crash + kMoreSteps +
           "Loading the best checkpoint\nstep 5 loss 2\nstep 6 loss 2\nend\n",
       "ok"},
      {"a traceback whose source code loads a checkpoint",
       kSteps + kTrace + "  File \"t.py\", line 2, in f\n    log('loaded ' + checkpoint)\nBoom\n" +
           kMoreSteps + "end\n",
       "ok"},
      {"a launcher's report, though the count goes on",
       kSteps + crash + kEcho + kMoreSteps + "end\n", "exit@5"},
      {"a shell's likewise", kSteps + "Segmentation fault\n" + kMoreSteps + "end\n", "exit@3"},
      {"the first of two crashes", kSteps + crash + "start\n" + kSteps + kOom, "exit@5"},
      {"a rank that lags", ranks + crash + "step 2 loss 2\nstep 4 loss 2\nstep 5 loss 2\nend\n",
       "ok"},
      {"an epoch that ends long after an error", kSteps + crash + kMoreSteps + kSteps + "end\n",
       "ok"},
      {"a launch that failed before it trained", crash + kEcho + kSteps + "end\n", "ok"},
      {"two stages", kSteps + "end\nTerminated\nstart\n" + kSteps + "end\n", "ok"},
      {"a job that a scheduler stopped, and that resumed",
       kSteps + "srun: error: n0: task 0: Terminated\n" + kMoreSteps + "end\n", "ok"},
  });
}

TEST_F(Causes, AKnownMessageHasItsKindAndItsHint) {
  struct Known {
    std::string line, kind, hint;
  };
  const std::vector<Known> anywhere{
      {"['python', 't.py'] exits with return code = -9", "exit", "dmesg"},
      {"['python', 't.py'] exits with return code = 1", "exit", "other ranks"},
      {"failed (exitcode: -11) local_rank: 0 (pid: 4)", "exit", "PYTHONFAULTHANDLER"},
      {"failed (exitcode: -7) local_rank: 0 (pid: 4)", "exit", "/dev/shm"},
      {"prterun noticed that process rank 1 with PID 9 on node n exited on signal 9 (Killed).",
       "exit", "dmesg"},
      {"mpiexec detected that one or more processes exited with non-zero status", "exit",
       "other ranks"},
      {"YOUR APPLICATION TERMINATED WITH THE EXIT STRING: Killed (signal 9)", "exit", "dmesg"},
      {"=   KILLED BY SIGNAL: 11 (Segmentation fault)", "exit", "native code"},
      {"n1.example: rank 3 died from signal 11 and dumped core", "exit", "native code"},
      {"n1.example: rank 3 exited with code 1", "exit", "other ranks"},
      {"=>> PBS: job killed: walltime 70 exceeded limit 60", "timeout", "more time"},
      {"=>> PBS: job killed: vmem 9 exceeded limit 8", "oom", "host"},
      {"TERM_MEMLIMIT: job killed after reaching LSF memory usage limit.", "oom", "host"},
      {"Command terminated by signal 9", "exit", "dmesg"},
      {"Command exited with non-zero status 2", "exit", "above"},
      {"timeout: the monitored command dumped core", "exit", "above"},
      {"ERROR conda.cli: `conda run python t.py` failed. (See above for error)", "exit", "above"},
      {"run.sh: 行 3: 812 已放弃               (核心已转储) python t.py", "exit", "LC_MESSAGES"},
      {"run.sh: 行 3: 812 已杀死               python t.py", "exit", "LC_MESSAGES"},
      {"=   EXIT CODE: 137", "exit", "dmesg"},
      {"[rank: 1] Child process with PID 7 terminated with code -9.", "exit", "dmesg"},
      {"srun: error: n1: task 0: Out Of Memory", "oom", "host"},
      {"srun: error: n1: tasks 0-3,7: Illegal instruction (core dumped)", "exit", "CPU"},
      {"Fatal Python error: Bus error", "exit", "/dev/shm"},
      {"double free or corruption (out)", "exit", "native code"},
      {"Memory access fault by GPU node-2 (Agent handle: 0x1)", "device", "hardware"},
      {"HW Exception by GPU node-1 (Agent handle: 0x1) reason :GPU Hang", "device", "hardware"},
      {"Queue 0x7 aborting with error : HSA_STATUS_ERROR_EXCEPTION", "device", "hardware"},
      {"Triton Error [CUDA]: misaligned address", "device", "bad kernel"},
      {"CUDA error: device-side assert triggered", "device", "out of range"},
      {"CUDA error: uncorrectable ECC error encountered", "device", "hardware fault"},
      {"there is an exception of fftsplus aivector error, core id is 0", "device", "hardware"},
      {"ACL stream synchronize failed, error code:507035", "device", "hardware"},
      {"Native API returns: 20 (UR_RESULT_ERROR_DEVICE_LOST)", "device", "hardware"},
      {"ProcessGroupNCCL's watchdog got stuck for 600 seconds", "collective", "HEARTBEAT"},
      {"NCCL WARN Error: failed to extend /dev/shm/nccl-a to 9 bytes", "collective", "--shm-size"},
      {"NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory", "collective",
       "ulimit -l"},
      {"Failed to CUDA calloc async 608 bytes", "oom", "smaller batch"},
      {"Triton Error [CUDA]: out of memory", "oom", "smaller batch"},
      {"Native API returns: -5 (PI_ERROR_OUT_OF_DEVICE_MEMORY)", "oom", "smaller batch"},
      {"Memory_Allocation_Failure(EL0004): Failed to allocate memory.", "oom", "smaller batch"},
      {"Assertion `probability tensor contains either `inf`, `nan` or element < 0` failed.",
       "diverged", "learning rate"},
      {"FloatingPointError: Minimum loss scale reached (0.0001).", "diverged", "bf16"},
      {"Loss is nan, stopping training", "diverged", "learning rate"},
      {"Batch 7: Invalid loss, terminating training", "diverged", "learning rate"},
      {"cuda runtime error (2) : out of memory at a.cu:58", "oom", "smaller batch"},
      {"cuda runtime error (4) : unspecified launch failure", "device", "bad kernel"},
      {"ResourceExhaustedError (see above for traceback): OOM", "oom", "smaller batch"},
      {"FATAL Flags parsing error: Unknown command line flag 'x'", "usage", "runbench plan"},
  };
  const std::vector<Known> in_exceptions{
      {"subprocess.CalledProcessError: Command 'x' died with <Signals.SIGKILL: 9>.", "exit",
       "dmesg"},
      {"torch.multiprocessing.spawn.ProcessExitedException: process 0 terminated with signal "
       "SIGSEGV",
       "exit", "native code"},
      {"api.SignalException: Process 4 got signal: 1", "exit", "terminal closes"},
      {"RuntimeError: unable to mmap 64 bytes from file <a>: Cannot allocate memory (12)", "oom",
       "host"},
      {"RuntimeError: DataLoader worker (pid 4) is killed by signal: Bus error.", "exit",
       "--shm-size"},
      {"RuntimeError: DataLoader worker (pid 4) is killed by signal: Killed.", "exit",
       "run out of memory"},
      {"RuntimeError: DataLoader worker (pid 4) is killed by signal: Segmentation fault.", "exit",
       "native code"},
      {"RuntimeError: unable to write to file </torch_1_2>: No space left on device (28)", "exit",
       "--shm-size"},
      {"OSError: [Errno 122] Disk quota exceeded", "exit", "quota"},
      {"RuntimeError: [enforce fail at inline_container.cc:6] . unexpected pos 64 vs 0", "exit",
       "free space"},
      {"torch.distributed.DistNetworkError: port: 29500, name: EADDRINUSE", "collective",
       "choose another"},
      {"torch.distributed.elastic.rendezvous.api.RendezvousTimeoutError", "collective",
       "MASTER_ADDR"},
      {"ValueError: Some keys are not used by the HfArgumentParser: ['x']", "usage",
       "runbench plan"},
      {"Exception: Current loss scale already at minimum - cannot decrease scale anymore.",
       "diverged", "bf16"},
      {"ModuleNotFoundError: No module named 'x'", "exit", "install"},
  };
  const auto check = [&](const std::string& before, const Known& known) {
    const auto failure = read(kSteps + before + known.line + '\n').failure;
    ASSERT_TRUE(failure) << known.line;
    EXPECT_EQ(detail::name_of(failure->kind), known.kind) << known.line;
    EXPECT_THAT(failure->hint, HasSubstr(known.hint)) << known.line;
  };
  for (const Known& known : anywhere) check("", known);
  for (const Known& known : in_exceptions) check(kTrace, known);
}

TEST_F(Causes, AWarningWithTheSameWordsFailsNothing) {
  for (const std::string line :
       {"[W socket.cpp:4] The server socket has failed to bind to [::]:29500 (errno: 98 - Address "
        "already in use).",
        "W The node has failed to shutdown the rendezvous due to an error of type "
        "RendezvousConnectionError.",
        "wandb: WARNING cache: No space left on device", "[INFO] Process 41 exits successfully.",
        "srun: Job step aborted: Waiting up to 32 seconds for job step to finish."})
    expect({{line, kSteps + "end\n" + line + '\n', "ok"}});
}

TEST_F(Causes, ALogThatLacksItsFiguresFails) {
  const Metric required{.name = "throughput", .required = true};
  const auto kind_of = [](const RunResult& run) { return run.failure.value_or(Failure()).kind; };
  EXPECT_EQ(kind_of(read("end\n")), FailureKind::no_metrics);
  EXPECT_EQ(kind_of(read("loading\n")), FailureKind::no_metrics);
  EXPECT_EQ(kind_of(read(kSteps + "end\n", 4096, required)), FailureKind::no_metrics);
  EXPECT_EQ(read(kSteps, 4096, required).status, Status::incomplete);
  EXPECT_EQ(read(kSteps + "end\n", 4096, {.name = "throughput"}).status, Status::ok);
}

}  // namespace
}  // namespace runbench::test
