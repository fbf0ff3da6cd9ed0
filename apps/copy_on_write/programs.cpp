#include "programs.hpp"

#include <cstdlib>

#include "confinement.hpp"
#include "containers.hpp"
#include "files.hpp"
#include "other_hosts.hpp"
#include "system/clone_links.hpp"

// NOLINTBEGIN(*-avoid-c-arrays): std::array may need libstdc++.
namespace runbench::copy_on_write {
namespace {

using system::is_listed;
using system::ProgramKind;

/// These programs write no data themselves, and pass the library on to what they start. `ldd`
/// starts the loader. As a filter, git-lfs hands the contents to git, which writes the files.
bool is_harmless(const char* name, Strings argv) {
  return starts_with(name, "ld-linux") ||
         (is_listed("git-lfs", name) && argv[1] != nullptr &&
          is_listed("clean filter-process smudge version", argv[1])) ||
         is_listed("ldconfig ldconfig.real runbench runbench-node runbench-supervisor", name);
}

ProgramKind kind_of(const char* program, Strings argv);

/// `uv run` writes no data itself, and a confinement would keep its command from using ssh or a
/// set-user-ID program. A static uv calls no hook, so it may start only an ordinary command.
ProgramKind kind_of_uv_run(Strings words) {
  for (; *words != nullptr && !is_listed("-m --module", *words); ++words) {
    if (std::strstr(*words, ".py") != nullptr) break;
    const Path program = find_program(*words);
    if (!is_program(program.c_str())) continue;
    const ProgramKind kind = kind_of(program.c_str(), words);
    return kind == ProgramKind::ordinary || kind == ProgramKind::bypassing ? kind
                                                                           : ProgramKind::escaping;
  }
  return ProgramKind::ordinary;
}

ProgramKind kind_of(const char* program, Strings argv) {
  const KeptErrno kept;
  // A shell or Python tries each directory of `PATH` in turn.
  if (count_of(argv) == 0 || !is_program(program) || is_harmless(name_of(program), argv))
    return ProgramKind::ordinary;
  Buffer<system::kProgramHeadBytes> buffer;
  char* const head = buffer.data();
  const File file(Path(program), O_RDONLY | O_NONBLOCK);
  const long count = ::syscall(SYS_pread64, file.get(), head, buffer.size(), 0L);
  const std::size_t size = count < 0 ? 0 : count;
  const Strings command = argv + find_word(argv, "add pip run sync");
  if (!is_listed("uv", name_of(program)) || !is_listed(*command, "run"))
    return system::kind_of_program(name_of(program), head, size);
  return system::bypasses_library(head, size) ? kind_of_uv_run(command + 1) : ProgramKind::ordinary;
}

/// Keeps this library in a new program although a script has set `LD_PRELOAD`, as for tcmalloc.
/// That variable cannot hold a path with a space, but `LD_LIBRARY_PATH` can.
int start_with_library(Strings argv, Strings environment, Start start) {
  const auto call = [&](Strings changed) { return start(argv, changed); };
  if (std::strchr(library_path(), ' ') == nullptr)
    return with_item(environment, "LD_PRELOAD=", library_path(), call);
  const Path directory = library_directory();
  return with_item(environment, "LD_LIBRARY_PATH=", directory.c_str(), [&](Strings changed) {
    return with_item(changed, "LD_PRELOAD=", system::kCopyOnWriteLibrary, call);
  });
}

/// The process ends as a shell does that may not run a program.
[[noreturn]] void refuse(const char* name) {
  append_to_list(system::kRefusedProgramsFile, name);
  with_text(
      {"runbench: ", name, " could write to your own data through a link; if it does not, set ",
       system::kTrustedProgramsVariable, "=", name, "\n"},
      [](const char* text) {
        return static_cast<int>(::write(STDERR_FILENO, text, std::strlen(text)));
      });
  ::_exit(126);
}

}  // namespace

bool is_program(const char* path) {
  struct stat status {};
  return read_status(AT_FDCWD, path, status) && S_ISREG(status.st_mode) &&
         ::syscall(SYS_faccessat, AT_FDCWD, path, X_OK) == 0;
}

Path find_program(const char* name) {
  Path program(name);
  if (std::strchr(name, '/') != nullptr) return program;
  const char* list = std::getenv("PATH");
  if (list == nullptr) list = "/bin:/usr/bin";
  do {
    const std::size_t size = std::strcspn(list, ":");
    program.cut(0);
    (size == 0 ? program += "." : program.append(list, size)) /= name;
    list += size;
  } while (!is_program(program.c_str()) && *list++ != '\0');
  return program;
}

void restore_library_variables() {
  start_with_library(nullptr, environ, [](Strings /*argv*/, Strings variables) {
    if (variables == environ) return 0;
    for (; *variables != nullptr; ++variables) {
      char* copy = starts_with(*variables, "LD_") ? ::strdup(*variables) : nullptr;
      if (copy != nullptr) ::putenv(copy);
    }
    return 0;
  });
}

int execute(const char* program, Strings argv, Strings environment, Start start) {
  const auto start_as = [&](Strings words, Strings variables) {
    return start_with_library(words, variables, start);
  };
  const ProgramKind kind = kind_of(program, argv);
  if (kind == ProgramKind::ordinary) return start_as(argv, environment);
  note_bypass();
  // A trusted engine needs the mounts too, or the links lead nowhere in its containers.
  if (kind == ProgramKind::docker && !uses_other_container(argv))
    return start_docker(argv, environment, start_as);
  const char* name = name_of(program);
  if (is_listed(std::getenv(system::kTrustedProgramsVariable), name))
    return start_as(argv, environment);
  if (kind == ProgramKind::ssh) return start_ssh(argv, environment, start_as);
  if (kind == ProgramKind::apptainer) return start_apptainer(argv, environment, start_as);
  if (kind == ProgramKind::slurm && can_reach_tasks(name, argv, environment)) {
    return start_with_library(argv, environment, [&](Strings words, Strings variables) {
      return start_slurm(name, words, variables, start);
    });
  }
  if (kind == ProgramKind::bypassing && confine()) return start_as(argv, environment);
  refuse(name);
}

int spawn(const char* program, Strings argv, Strings environment, Start start, Start start_shell) {
  if (kind_of(program, argv) == ProgramKind::ordinary)
    return start_with_library(argv, environment, start);
  const char* shell[] = {system::kShell, "-c", system::kExecArguments, program};
  return with_words(argv + 1, 0, shell, 4, [&](Strings words) {
    return start_with_library(words, environment, start_shell);
  });
}

}  // namespace runbench::copy_on_write
// NOLINTEND(*-avoid-c-arrays)
