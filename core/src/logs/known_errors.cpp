#include "logs/known_errors.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <string>

namespace runbench::logs {
namespace {

using Rule = ErrorRule;
using Kind = FailureKind;

constexpr const char* kHostMemoryHint =
    "the host ran out of memory; use a smaller batch or fewer data loader workers";
constexpr const char* kSharedMemoryHint =
    "give the job more shared memory in /dev/shm, as with docker's --shm-size, or use fewer data "
    "loader workers";
constexpr const char* kPortHint =
    "the port is in use by another process; choose another, as with --master_port or MASTER_PORT";
constexpr const char* kLostPeerHint =
    "another rank ended or could not be reached; look for its own error. 'retries' tries such a "
    "run again";
constexpr const char* kRendezvousHint =
    "the ranks could not connect to each other; check that every node started and can reach "
    "MASTER_ADDR. 'retries' tries such a run again";
constexpr const char* kOtherRankHint =
    "a process failed and this log does not say why; look in the other ranks' logs";

// The first rule that matches a line wins, so a CUDA fault wrapped in an NCCL error is a fault.
// "NCCL" or "ERROR" alone prove nothing: healthy logs mention TORCH_NCCL_ASYNC_ERROR_HANDLING.
// The prefilter's keywords are derived from these patterns: each alternative needs six literal
// characters in a row, and none of its literal pieces should be common in a healthy log.
constexpr std::array kMessageRules{
    // Memory.
    Rule{Kind::collective, Rank::symptom, "Tried to allocate more than 1EB",
         "the size is garbage from a collective that failed, or that the ranks called in different "
         "orders; check that every rank makes the same calls"},
    Rule{
        Kind::oom, Rank::root,
        R"((?:CUDA|HIP|NPU|XPU|MPS backend) out of memory|OutOfMemoryError: )"
        R"(|ResourceExhaustedError(?:: | \(see above))"
        R"(|(?:CUDA error|HIP error|Cuda failure|Triton Error|cuda runtime error).{1,10}out of memory|_STATUS_ALLOC_FAILED)"
        R"(|RESOURCE_EXHAUSTED: (?:Out of memory|.*Ran out of memory)|Failed to CUDA (?:calloc|malloc))"
        R"(|ERROR_OUT_OF_DEVICE_MEMORY|CUDA_ERROR_OUT_OF_MEMORY|hipErrorOutOfMemory)"
        R"(|Ran out of memory in memory space |cudaErrorMemoryAllocation|\bEL0004\b|error code(?: is |:)207001)",
        "use a smaller batch or more activation checkpointing, and check that the device is free"},
    Rule{Kind::collective, Rank::cause,
         R"(ibv_(?:reg_mr|create_qp|create_cq).* Cannot allocate memory)",
         "InfiniBand could not lock memory; raise 'ulimit -l', or docker's --ulimit memlock=-1"},
    Rule{
        Kind::oom, Rank::root,
        R"(std::bad_alloc|(?:^|[ :._])(?:Array)?MemoryError(?:: |$)|Detected \d+ oom[-_]kill event)"
        R"(|DefaultCPUAllocator: (?:can't allocate|not enough) memory|Failed to CUDA host alloc)"
        R"(|(?:OSError: \[Errno 12\]|fork:) Cannot allocate memory|ERROR_OUT_OF_HOST_MEMORY)"
        R"(|LLVM ERROR: out of memory|^memory allocation of \d+ bytes failed|Exceeded job memory limit$)"
        R"(|srun: error: .*: Out Of Memory|killed due to the node running low on memory)",
        kHostMemoryHint},
    Rule{Kind::collective, Rank::cause,
         R"(Error while (?:creating|attaching to) shared memory segment|failed to extend /dev/shm)"
         R"(|Call to posix_fallocate failed)",
         "NCCL could not get shared memory; give the job more of it in /dev/shm, as with docker's "
         "--shm-size"},
    Rule{Kind::exit, Rank::symptom, "Unexpected bus error encountered in worker",
         kSharedMemoryHint},

    // Divergence, which a device often reports as a failed assertion.
    Rule{Kind::diverged, Rank::root,
         R"((?:Error: |Assertion ).*(?:[Ll]oss.* is not finite|found (?:NaN|Inf) in local))"
         R"(|probability tensor contains either|Invalid loss, terminating training)"
         R"(|Loss is (?:nan|-?inf), stopping training)",
         "try a lower learning rate or a higher precision"},
    Rule{Kind::diverged, Rank::root, R"(loss scale already at minimum|Minimum loss scale reached)",
         "fp16 overflows at every loss scale; use bf16, or a lower learning rate"},

    // Devices.
    Rule{
        Kind::usage, Rank::root,
        R"((?:(?:CUDA|HIP) error|Cuda failure).{1,8}invalid device ordinal|Duplicate GPU detected : rank)",
        "the job uses more devices than it can see; start no more ranks than it has devices, and "
        "number those from 0 whatever --devices says"},
    Rule{Kind::device, Rank::root,
         R"(device-side assert triggered|(?:CUDA|HIP) error: device-side assert)",
         "a kernel's assertion failed, most often for a token or label that is out of range; "
         "CUDA_LAUNCH_BLOCKING=1 shows which call"},
    Rule{Kind::device, Rank::root, R"((?:CUDA|HIP) error: .{0,40}busy or unavailable)",
         "another process holds the device; end it, or choose others with --devices"},
    Rule{Kind::device, Rank::root,
         R"(uncorrectable (?:ECC|NVLink) error|(?:CUDA|HIP) error: uncorrectable|NVRM: Xid)"
         R"(|GPU has fallen off the bus|HBM MULTI BIT ECC ERROR|UCE ERROR)",
         "the device reports a hardware fault; see dmesg, and run on another one"},
    Rule{
        Kind::device, Rank::root,
        R"((?:CUDA error: |HIP error: |Triton Error \[(?:CUDA|HIP)\]: .{0,24}|Cuda failure .{1,6})"
        R"(|cuda runtime error \(\d+\) : ))"
        R"((?:an illegal|illegal memory|illegal instr|unspecified launch|misaligned addr|unknown error)"
        R"(|the launch timed out|Invalid access of peer)|an illegal (?:memory access|instruction) was encountered)"
        R"(|CUDA_ERROR_(?:ILLEGAL_ADDRESS|ILLEGAL_INSTRUCTION|LAUNCH_FAILED|MISALIGNED_ADDRESS))"
        R"(|_STATUS_EXECUTION_FAILED|Memory access fault by GPU|HW Exception by GPU)"
        R"(|aborting with error : HSA_STATUS_ERROR|_ERROR_DEVICE_LOST)"
        R"(|(?:aicore|aivec|aivector|vector core|aicpu) (?:error exception|exception|execution is abnormal))"
        R"(|exception of (?:fftsplus )?(?:aicore|aivec|aivector) error|error code(?: is |:)5070(?:1[458]|3[45]))",
        "if it comes back on the same device, check the hardware; if on any, look for a bad "
        "kernel"},
    Rule{Kind::device, Rank::root, R"(\bEJ0001\b|Failed to initialize the HCCP process)",
         "an earlier job still holds the NPU; end it, and wait 10 s"},
    Rule{Kind::device, Rank::symptom,
         R"(\bEE1002\b|Stream synchronize timeout|error code(?: is |:)507046)",
         "an NPU stopped responding; look in the other ranks' logs for an earlier error"},

    // Arguments.
    Rule{
        Kind::usage, Rank::root,
        R"(: error: (?:unrecognized arguments|unrecognised option|argument |the following arguments are required|ambiguous option))"
        R"(|(?:Unrecognized|Unused|Required) (?:options|arguments): |Error: No such option)"
        R"(|are not used by the HfArgumentParser|FATAL Flags parsing error|ERROR: Could not consume arg)"
        R"(|Could not override '|error: Unrecognized arguments)",
        "the job refused its arguments; 'runbench plan' shows those that it was given"},

    // Collectives and the rendezvous.
    Rule{Kind::collective, Rank::cause,
         R"(failed to listen on any local network address.*(?:EADDRINUSE|ddress already in use))"
         R"(|(?:Runtime|DistNetwork)Error: .*(?:EADDRINUSE|Address already in use))",
         kPortHint},
    Rule{
        Kind::collective, Rank::cause,
        R"(Watchdog caught collective operation timeout|Timed out waiting \d+ms for (?:send|recv) operation)",
        "a rank did not join a collective in time; look for one that crashed, hung or took another "
        "path through the code. 'retries' tries such a run again"},
    Rule{
        Kind::collective, Rank::cause,
        R"(watchdog got stuck for|due to ProcessGroup[NH]CCL watchdog hang|Heartbeat monitor timed out)",
        "a call to the device hung, or a thread held Python's lock; raise "
        "TORCH_NCCL_HEARTBEAT_TIMEOUT_SEC if the wait is expected. 'retries' tries such a run "
        "again"},
    Rule{Kind::collective, Rank::symptom, R"(\bEI0006\b|Getting socket times out)",
         "a rank did not connect in time; look for its own error, or raise HCCL_CONNECT_TIMEOUT"},
    Rule{
        Kind::collective, Rank::symptom,
        R"(HCCL (?:function error|error in):|OPS function error: Hccl|ERR02200 DIST call hccl api failed)"
        R"(|\bEI000[29]\b|Transport init error)",
        "check the NPUs' links, and the other ranks' logs; 'retries' tries such a run again"},
    Rule{Kind::collective, Rank::symptom,
         R"(ncclRemoteError: |remote process exited or there was a network error)"
         R"(|gloo/transport/.*(?:Connection (?:closed|reset) by peer|Timed out))",
         kLostPeerHint},
    Rule{Kind::collective, Rank::symptom, R"(Dist(?:Network|Store)Error: )", kRendezvousHint},
    Rule{
        Kind::collective, Rank::symptom,
        R"(DistBackendError: |NCCL [Ee]rror(?: in| ?\d*): |nccl(?:System|Internal|UnhandledCuda)Error: )",
        "run it with NCCL_DEBUG=WARN for details; 'retries' tries such a run again"},

    // Requests to stop the job.
    Rule{Kind::timeout, Rank::symptom, "CANCELLED AT .* DUE TO TIME LIMIT",
         "ask Slurm for more time", Severity::crash, true},
    Rule{Kind::timeout, Rank::symptom, "PBS: job killed: walltime|TERM_RUNLIMIT: job killed",
         "ask the scheduler for more time", Severity::crash, true},
    Rule{Kind::oom, Rank::root, "PBS: job killed: [pv]?mem |TERM_MEMLIMIT: job killed",
         kHostMemoryHint, Severity::crash, true},
    Rule{Kind::cancelled, Rank::symptom,
         R"(CANCELLED AT .* DUE TO (?:PREEMPTION|NODE FAILURE|JOB REQUEUE))",
         "Slurm took the nodes away; submit the job again", Severity::crash, true},
    Rule{Kind::cancelled, Rank::symptom, R"(\*\*\* JOB .* CANCELLED AT )",
         "the job was cancelled; 'sacct' shows by whom", Severity::crash, true},
    Rule{Kind::cancelled, Rank::consequence, R"(\*\*\* STEP .* CANCELLED AT )",
         "the step was cancelled, as srun does when one of its tasks fails; 'sacct' shows how each "
         "ended",
         Severity::crash, true},
    Rule{
        Kind::exit, Rank::consequence,
        R"(Received (?:Signals\.)?(\w+) death signal|SignalException: Process \d+ got signal: (\d+))",
        "", Severity::crash, true},

    // Launchers: torchrun, DeepSpeed, accelerate, torch.multiprocessing, Lightning, srun and MPI.
    Rule{
        Kind::exit, Rank::consequence,
        R"(failed \(exitcode: (?:-(\d+)|\d+)\) local_rank|exits with return code = (?:-(\d+)|[1-9]\d*))"
        R"(|terminated with signal (SIG\w+)|Child process with PID \d+ terminated with code (?:-(\d+)|\d+))"
        R"(|srun: error: .* tasks? [\d,-]+: ([A-Z][\w /]*\w)|exited on signal (\d+))"
        R"(|KILLED BY SIGNAL: (\d+)|TERMINATED WITH THE EXIT STRING: .*\(signal (\d+)\))"
        R"(|=   EXIT CODE: (9|11|13[2-9]|143)\b|ChildFailedError: |BAD TERMINATION OF ONE OF YOUR)"
        R"(|noticed that process rank \d+ .* exited on\s*$|has exited due to process rank)"
        R"(|detected that one or more processes exited with non-zero|MPI_ABORT was invoked on rank)"
        R"(|Per user-direction, the job has been aborted|application called MPI_Abort)"
        R"(|: rank \d+ (?:died from signal (\d+)|exited with code (?:(13[2-9])\b|[1-9])))",
        kOtherRankHint, Severity::fatal},

    // Wrappers that report in the shell's place: GNU time, timeout, conda, make, kubectl and pdsh.
    Rule{
        Kind::exit, Rank::consequence,
        R"(Command terminated by signal (\d+)|Command exited with non-zero status \d)"
        R"(|timeout: the monitored command dumped core|`conda run .*` failed\. \(See above)"
        R"(|make(?:\[\d+\])?: \*\*\* \[.*\] Error (?:(13[2-9])$|\d)|ssh exited with exit code [1-9])"
        R"(|^command terminated with exit code (?:(13[2-9])$|[1-9]))",
        "the wrapped command failed; look for its own error above this line", Severity::crash},
    Rule{Kind::exit, Rank::symptom,
         R"(^Connection to \S+ closed by remote host|client_loop: send disconnect)",
         "ssh lost its connection, which ends the command on the other host"},
    // A stage of a script whose Python could not start. The word "python" is too common for a
    // keyword.
    Rule{
        Kind::exit, Rank::cause,
        R"(\bpyth\w\w[\d.]*: (?:can't open file '|No module named |error while loading shared libraries|symbol lookup error))"
        R"(|: (?:python3?|torchrun|deepspeed|accelerate): (?:command not found|not found))",
        "check the path, and that the job runs in the right Python environment"},
    // bash in Chinese: "core dumped", "Segmentation fault" and "Killed".
    Rule{Kind::exit, Rank::consequence,
         R"(\(核心已转储\)|\d 段错误|\d 已杀死 +(?:\S*/)?(?:python|torchrun))",
         "a signal ended the command; run it with LC_MESSAGES=C to have the signal named",
         Severity::crash},

    // Native code.
    Rule{
        Kind::exit, Rank::cause,
        R"(what\(\):  \S|double free or corruption|free\(\): invalid |malloc\(\): (?:corrupted|invalid))"
        R"(|corrupted (?:size vs\. prev_size|double-linked list)|stack smashing detected)"
        R"(|LLVM ERROR: |OMP: Error #|MKL FATAL ERROR|libgomp: Thread creation failed)"
        R"(|(?:^F\d{4} |: F ).*\] Check failed: |Assertion `.*' failed\.$)",
        "native code failed; PYTHONFAULTHANDLER=1 shows where it was called"},
    Rule{
        Kind::exit, Rank::consequence,
        R"(Fatal Python error: (\w[\w ]*\w)|(Segmentation fault)|terminate called |ERR99999 UNKNOWN)"
        R"(|\*\*\* (?:Process received signal|Check failure stack trace)|Fatal error in P?MPI_)"},
};

constexpr std::array kExceptionRules{
    Rule{
        Kind::exit, Rank::consequence,
        R"(^\S+ Caught \w+ in (?:DataLoader worker|replica|pin memory)|^[\w.]*ProcessRaisedException)"
        R"(|^[\w.]*RayTaskError|\(\d+ sub-exceptions?\))"},
    Rule{
        Kind::exit, Rank::consequence,
        R"(CalledProcessError: .* (?:died with <Signals\.(SIG\w+): \d+>|returned non-zero exit status (?:(13[2-9])\b|\d+)))"
        R"(|ProcessExitedException: .* with exit code)",
        "a command that the job started has failed; look for its own error above this line"},
    Rule{
        Kind::exit, Rank::cause,
        R"(DataLoader worker .* killed by signal: Bus error|unable to (?:write to file|open shared memory object) </torch_)"
        R"(|unable to allocate shared memory)",
        kSharedMemoryHint},
    Rule{Kind::exit, Rank::cause,
         R"(DataLoader worker .* (?:killed by signal: Killed|exited unexpectedly))",
         "a data loader's worker was killed; the host may have run out of memory. See dmesg, and "
         "use fewer workers"},
    Rule{Kind::exit, Rank::cause, R"(DataLoader worker .* killed by signal: (\w[\w ]*\w))"},
    Rule{Kind::oom, Rank::root, R"(Cannot allocate memory|\[Errno 12\])", kHostMemoryHint},
    Rule{
        Kind::exit, Rank::cause,
        R"(PytorchStreamWriter failed writing|unexpected pos \d+ vs \d+|No space left on device)"
        R"(|Disk quota exceeded|SafetensorError: Error while serializing|basic_ios::clear: iostream error)",
        "a file could not be written; check the free space and the quota where the checkpoint or "
        "other output goes"},
    Rule{Kind::exit, Rank::cause, "Too many open files|received 0 items of ancdata",
         "raise the limit on open files, 'ulimit -n', or use fewer data loader workers"},
    Rule{Kind::exit, Rank::cause, "[Aa]ddress already in use", kPortHint},
    Rule{
        Kind::collective, Rank::symptom,
        R"(Rendezvous\w*Error|client socket has (?:timed out|failed to connect)|RuntimeError: Socket Timeout)"
        R"(|Timed out (?:initializing process group|after \d+ seconds waiting for clients))",
        kRendezvousHint},
    Rule{Kind::collective, Rank::symptom,
         R"(NCCL communicator was aborted|Connection closed by peer|Gloo connectFullMesh failed)",
         kLostPeerHint},
    Rule{
        Kind::diverged, Rank::root,
        R"((?i:loss (?:is|became|was) (?:nan|inf)|nan loss|gradients? .*is non-finite)|returned nan values in its)",
        "try a lower learning rate or a higher precision"},
    Rule{Kind::usage, Rank::cause, R"(Arguments\.__init__\(\) got an unexpected keyword argument)",
         "the installed version does not take this argument; check its name in that version"},
    Rule{Kind::exit, Rank::cause, "^(?:ModuleNotFoundError|ImportError)",
         "install the package, or a version that matches, in the Python that the job uses"},
    Rule{Kind::exit, Rank::cause, "^FileNotFoundError",
         "check the path; a relative one starts at the job's working directory"},
    Rule{Kind::exit, Rank::cause, "^KeyboardInterrupt",
         "the job was ended from outside by SIGINT, as by Ctrl-C; run it again"},
};

}  // namespace

std::span<const ErrorRule> message_rules() { return kMessageRules; }

std::span<const ErrorRule> exception_rules() { return kExceptionRules; }

std::span<const FatalSignal> fatal_signals() {
  using enum FatalSignal::Source;
  constexpr std::string_view kUserSignalHint =
      "the job was sent a signal that it does not handle; Slurm's --signal sends one before the "
      "time limit";
  static constexpr std::array kSignals{
      FatalSignal{SIGHUP, "SIGHUP", "Hangup", "hangup", outside,
                  "the job was ended from outside by SIGHUP, as when its terminal closes; start it "
                  "under tmux or setsid, since torchrun is not protected by nohup"},
      FatalSignal{SIGINT, "SIGINT", "Interrupt", "interrupt", outside,
                  "the job was ended from outside by SIGINT, as by Ctrl-C; run it again"},
      FatalSignal{SIGQUIT, "SIGQUIT", "Quit", "quit", outside,
                  "the job was ended from outside by SIGQUIT, as by Ctrl-\\; run it again"},
      FatalSignal{SIGILL, "SIGILL", "Illegal instruction", "illegal hardware instruction", fault,
                  "a library was built for instructions that this CPU lacks; install or build one "
                  "for this machine"},
      FatalSignal{SIGTRAP, "SIGTRAP", "Trace/breakpoint trap", "trace trap", fault,
                  "native code failed a check; PYTHONFAULTHANDLER=1 shows where"},
      FatalSignal{SIGABRT, "SIGABRT", "Aborted", "abort", abort,
                  "native code aborted; look for its message above this line, or in the other "
                  "ranks' logs"},
      FatalSignal{SIGBUS, "SIGBUS", "Bus error", "bus error", fault,
                  "shared memory may be full, or a mapped file may have changed; check /dev/shm "
                  "(docker's --shm-size), and the file system that holds the data"},
      FatalSignal{SIGFPE, "SIGFPE", "Floating point exception", "floating point exception", fault,
                  "native code divided by zero; look for an empty batch, or for libraries whose "
                  "versions do not match"},
      FatalSignal{SIGKILL, "SIGKILL", "Killed", "killed", fault,
                  "a process was killed by signal 9; see dmesg: the host may have run out of "
                  "memory"},
      FatalSignal{SIGUSR1, "SIGUSR1", "User defined signal 1", "user-defined signal 1", outside,
                  kUserSignalHint},
      FatalSignal{SIGSEGV, "SIGSEGV", "Segmentation fault", "segmentation fault", fault,
                  "native code crashed; PYTHONFAULTHANDLER=1 shows where. Check that extensions "
                  "were built for the installed framework"},
      FatalSignal{SIGUSR2, "SIGUSR2", "User defined signal 2", "user-defined signal 2", outside,
                  kUserSignalHint},
      FatalSignal{SIGALRM, "SIGALRM", "Alarm clock", "alarm", outside,
                  "a timer that the job or its wrapper set ran out; raise that limit"},
      FatalSignal{SIGTERM, "SIGTERM", "Terminated", "terminated", outside,
                  "a process was ended from outside by SIGTERM; find who sent it, such as a "
                  "scheduler, a container runtime or a script's 'kill'"},
      FatalSignal{SIGXCPU, "SIGXCPU", "CPU time limit exceeded", "cpu limit exceeded", fault,
                  "raise the limit on CPU time, 'ulimit -t'"},
      FatalSignal{SIGXFSZ, "SIGXFSZ", "File size limit exceeded", "file size limit exceeded", fault,
                  "raise the limit on file sizes, 'ulimit -f'"},
      FatalSignal{SIGSYS, "SIGSYS", "Bad system call", "invalid system call", fault,
                  "a sandbox refused a system call; check the container's seccomp profile"},
  };
  return kSignals;
}

const FatalSignal* find_signal(std::string_view spelling) {
  constexpr int kShellOffset = 128;
  const auto signals = fatal_signals();
  const auto found = std::ranges::find_if(signals, [&](const FatalSignal& signal) {
    return spelling == signal.name || spelling == signal.description || spelling == signal.in_zsh ||
           spelling == std::to_string(signal.number) ||
           spelling == std::to_string(kShellOffset + signal.number);
  });
  return found == signals.end() ? nullptr : &*found;
}

}  // namespace runbench::logs
