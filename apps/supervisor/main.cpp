// Runs one job and ends its process tree. system/job_exit.hpp describes the interface.
//
// The supervisor is two subreapers: a guard, and its child, the runner, which starts the job. If
// either is killed, the other still ends the tree and records how the job ended. If both are
// killed, orphans.hpp says what ends the job.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <new>
#include <string>

#include "events.hpp"
#include "job.hpp"
#include "orphans.hpp"
#include "process_tree.hpp"
#include "runbench/plugin/detail/wire.hpp"

namespace runbench::supervisor {
namespace {

constexpr int kJobFailed = 1;
constexpr int kSupervisorFailed = 2;

int report_error(const char* action, const char* what) {
  ::dprintf(STDOUT_FILENO, "cannot %s '%s': %s\n", action, what, std::strerror(errno));
  return kSupervisorFailed;
}

/// Builds an object in memory that `fork` shares, to last as long as the process. Returns null if
/// there is no memory.
template <class T, class Argument>
T* create_shared(const Argument& argument) {
  void* memory =
      ::mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return memory == MAP_FAILED ? nullptr : new (memory) T(argument);
}

/// Opens the log, and locks it for as long as this process lives. Returns null on failure.
LogPipe* open_log(const char* path) {
  const int file = ::open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0) return nullptr;
  ::flock(file, LOCK_SH);
  auto* const log = create_shared<LogPipe>(file);
  return log != nullptr && log->input() >= 0 ? log : nullptr;
}

std::string text_of(const system::JobExit& exit) {
  Value document = detail::encode(exit);
  document.set("format", 1);
  return detail::to_wire(document) + '\n';
}

/// Holds the file's directory open, so that the record follows a directory that is moved.
class ExitFile {
 public:
  explicit ExitFile(const std::string& path)
      : path_(path), name_(path.substr(path.rfind('/') + 1)) {
    const std::string parent = path.substr(0, path.size() - name_.size()) + '.';
    directory_ = ::open(parent.c_str(), O_PATH | O_CLOEXEC);
  }

  const std::string& path() const { return path_; }

  bool write(const system::JobExit& exit) const {
    const std::string text = text_of(exit);
    const std::string temporary = name_ + ".tmp";
    const int fd =
        ::openat(directory_, temporary.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return fd >= 0 && ::write(fd, text.data(), text.size()) == static_cast<ssize_t>(text.size()) &&
           ::close(fd) == 0 &&
           ::renameat(directory_, temporary.c_str(), directory_, name_.c_str()) == 0;
  }

 private:
  std::string path_;
  std::string name_;
  int directory_ = -1;
};

/// Writes the record of the exit to the file, or to standard output if there is none.
int record(const system::JobExit& exit, const ExitFile* file) {
  if (file == nullptr) {
    ::dprintf(STDOUT_FILENO, "\n%s", text_of(exit).c_str());
  } else if (!file->write(exit)) {
    return report_error("write", file->path().c_str());
  }
  return exit.succeeded() ? 0 : kJobFailed;
}

int finish_job(Job& job, const ExitFile* exit_file) {
  // Ending leftover processes takes seconds, in which both of our processes might be killed.
  if (exit_file != nullptr && job.has_leftovers()) exit_file->write(job.exit());
  job.clean_up();
  return record(job.exit(), exit_file);
}

int run_job(Job& job, const ExitFile* exit_file, pid_t guard) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (::getppid() != guard) ::raise(SIGTERM);
  job.copy_output();
  job.run();
  return finish_job(job, exit_file);
}

int guard(Job& job, const ExitFile* exit_file, pid_t runner) {
  const sigset_t awaited = set_of({SIGCHLD, SIGTERM, SIGINT, SIGHUP});
  int status = 0;
  while (::waitpid(runner, &status, WNOHANG) == 0) {
    if (const int signal = ::sigwaitinfo(&awaited, nullptr); signal > 0 && signal != SIGCHLD)
      ::kill(runner, SIGTERM);
  }
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  job.copy_output();
  job.decide_ending(system::Ending::cancelled);
  return finish_job(job, exit_file);
}

int supervise(const JobSpec& spec, const ExitFile* exit_file) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t self = ::getpid();
  auto* const job = create_shared<Job>(spec);
  const pid_t runner = job != nullptr ? ::fork() : -1;
  if (runner < 0) return report_error("start", spec.argv[0]);
  return runner == 0 ? run_job(*job, exit_file, self) : guard(*job, exit_file, runner);
}

int supervise_locally(char** argv) {
  const JobSpec spec{.log = open_log(argv[1]),
                     .cwd = argv[3],
                     .timeout = std::strtod(argv[4], nullptr),
                     .grace = std::strtod(argv[5], nullptr),
                     .argv = argv + 6};
  if (spec.log == nullptr) return report_error("write", argv[1]);
  mark_descendants(argv[1], spec.log->input());
  const ExitFile exit_file(argv[2]);
  const int code = supervise(spec, &exit_file);
  remove_mark(argv[1]);
  return code;
}

int supervise_connection(const char* path, char** client) {
  LogPipe* const log = open_log(path);
  if (log == nullptr) return report_error("write", path);
  relay(client, *log);
  return log->error() == 0 ? 0 : kSupervisorFailed;
}

system::JobExit watch_marked(const system::RemoteJob& job) {
  Events events(job.silence);
  while (!events.wait(job.silence)) continue;
  const auto ended = end_marked([&](pid_t pid) { return has_variable(pid, job.mark); }, job.grace);
  return {.strays = ended.terminated, .killed = ended.killed, .survivors = ended.survivors};
}

int supervise_remotely() {
  std::string line;
  for (char c = 0; c != '\n'; line += c) {  // Read bytewise, because requests follow.
    if (::read(STDIN_FILENO, &c, 1) != 1) return kSupervisorFailed;
  }
  line.pop_back();
  auto job = detail::decode<system::RemoteJob>(detail::from_wire(line));
  if (job.argv.empty()) return record(watch_marked(job), nullptr);

  for (const std::string& name : job.unset) ::unsetenv(name.c_str());
  for (const auto& [name, value] : job.env) ::setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> argv;
  for (std::string& word : job.argv) argv.push_back(word.data());
  argv.push_back(nullptr);
  RemoteProbe probe(job.probe_hook);
  return supervise({.cwd = job.cwd.c_str(),
                    .timeout = job.timeout,
                    .grace = job.grace,
                    .silence = job.silence,
                    .argv = argv.data(),
                    .probe = &probe},
                   nullptr);
}

void prepare_process() {
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  ::prctl(PR_SET_NAME, kProcessName);
  ::fcntl(system::kHeldDescriptor, F_SETFD, FD_CLOEXEC);
}

}  // namespace
}  // namespace runbench::supervisor

int main(int argc, char** argv) {
  namespace supervisor = runbench::supervisor;
  supervisor::prepare_process();
  if (argc == 4 && std::strcmp(argv[1], runbench::system::kOrphansFlag) == 0) {
    const bool is_clear = supervisor::end_orphans(argv[2], std::strtod(argv[3], nullptr));
    return is_clear ? 0 : supervisor::kJobFailed;
  }
  if (argc > 3 && std::strcmp(argv[1], runbench::system::kRelayFlag) == 0)
    return supervisor::supervise_connection(argv[2], argv + 3);
  if (argc > 6) return supervisor::supervise_locally(argv);
  if (argc == 2 && std::strcmp(argv[1], runbench::system::kRemoteFlag) == 0)
    return supervisor::supervise_remotely();
  std::fputs("This program is started by runbench, and is not meant to be run by hand.\n", stderr);
  return supervisor::kSupervisorFailed;
}
