// ledger_job NAME MILLISECONDS PID_FILE: a job that tells, in the file `ledger`, whether it
// finished.
//
// It writes "NAME PID done" as its last act, and "NAME PID signalled" if SIGTERM reaches it at any
// time before it exits. A shell could not promise that. Meanwhile it has a child in a session of
// its own, which never ends by itself; both hold a lock, and a job that finds it held writes "NAME
// PID overlaps".
#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace {

int ledger = -1;
std::array<char, 64> last_words;
int last_words_size = 0;

void on_sigterm(int /*signal*/) {
  ::_exit(::write(ledger, last_words.data(), static_cast<std::size_t>(last_words_size)) > 0 ? 1
                                                                                            : 2);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  ledger = ::open("ledger", O_WRONLY | O_CREAT | O_APPEND, 0600);
  const int self = ::getpid();
  ::dprintf(::open(argv[3], O_WRONLY | O_CREAT, 0600), "%d\n", self);
  if (::flock(ledger, LOCK_EX | LOCK_NB) != 0) ::dprintf(ledger, "%s %d overlaps\n", argv[1], self);
  const pid_t child = ::fork();
  if (child == 0) {
    ::setsid();
    while (true) ::pause();
  }
  if (child < 0) return 2;

  last_words_size =
      std::snprintf(last_words.data(), last_words.size(), "%s %d signalled\n", argv[1], self);
  std::signal(SIGTERM, on_sigterm);
  ::usleep(static_cast<useconds_t>(std::strtod(argv[2], nullptr) * 1000));
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
  ::dprintf(STDOUT_FILENO, "tps: %d\n", self);
  ::dprintf(ledger, "%s %d done\n", argv[1], self);
  ::_exit(0);
}
