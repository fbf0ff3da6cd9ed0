#include "other_hosts.hpp"

#include "files.hpp"
#include "programs.hpp"
#include "system/clone_links.hpp"

// NOLINTBEGIN(*-avoid-c-arrays): std::array may need libstdc++.
namespace runbench::copy_on_write {
namespace {

using system::is_listed;

/// Returns whether a word of short options, such as `-vp`, ends in one that lacks its value.
bool ends_in_option(const char* word, const char* letters_with_value) {
  const char* option = std::strpbrk(word, letters_with_value);
  return option != nullptr && option[1] == '\0';
}

/// Returns the place of the remote command in ssh's arguments, their count if there is none, or 0
/// if there is no host.
std::size_t find_remote_command(Strings argv) {
  std::size_t place = 1;
  bool has_host = false;
  for (; argv[place] != nullptr; ++place) {
    if (*argv[place] != '-') {
      if (has_host) break;
      has_host = true;
    } else if (ends_in_option(argv[place], "BbcDEeFIiJLlmOoPpQRSWw") &&
               argv[place + 1] != nullptr) {
      ++place;
    }
  }
  return has_host ? place : 0;
}

/// Calls `call` with the words joined as ssh joins them, and in single quotes.
int with_quoted(Strings words, auto call) {
  std::size_t size = 3;
  for (Strings word = words; *word != nullptr; ++word) {
    for (const char* at = *word; *at != '\0'; ++at) size += *at == '\'' ? 4 : 1;
    ++size;
  }
  auto* text = static_cast<char*>(alloca(size));
  char* end = ::stpcpy(text, "'");
  for (Strings word = words; *word != nullptr; ++word) {
    if (word != words) *end++ = ' ';
    for (const char* at = *word; *at != '\0'; ++at) {
      *end++ = *at;
      if (*at == '\'') end = ::stpcpy(end, "\\''");
    }
  }
  ::stpcpy(end, "'");
  return call(text);
}

/// sbatch's `--wait` is a switch, and srun's takes a number of seconds.
bool takes_word(const char* option, const char* word) {
  if (is_listed("-W --wait", option)) return *word >= '0' && *word <= '9';
  if (option[1] != '-') {
    return ends_in_option(option, "AaBbCcDdeFGiJLMmNnopqrSTtwx") &&
           std::strpbrk(option, "IKk") == nullptr;
  }
  constexpr const char* kSwitches =
      "bcast compress container-readonly container-remap-root container-mount-home "
      "container-writable contiguous disable-status exact exclusive external-launcher "
      "get-user-env hold ignore-pbs immediate interactive kill-on-bad-exit label multi-prog nice "
      "overcommit overlap oversubscribe parsable preserve-env propagate pty quiet "
      "quit-on-interrupt reboot requeue send-libs spread-job test-only unbuffered use-min-nodes "
      "verbose x11";
  return option[2] != '\0' && std::strchr(option, '=') == nullptr &&
         !starts_with(option, "--no-") && !is_listed(kSwitches, option + 2);
}

/// Returns the place of srun's command or of sbatch's script, or else the count of the words. A
/// site's plugin may add a switch, after which the command looks like an option's value.
std::size_t find_task(Strings argv) {
  const auto names_program = [&](std::size_t place) {
    return argv[place] != nullptr && is_program(find_program(argv[place]).c_str());
  };
  std::size_t place = 1;
  std::size_t possible = 0;
  for (; argv[place] != nullptr && *argv[place] == '-'; ++place) {
    if (argv[place + 1] == nullptr || !takes_word(argv[place], argv[place + 1])) continue;
    const bool is_long = argv[place][1] == '-';
    if (is_long && starts_with(argv[place + 1], "--")) continue;
    const bool takes_program = std::strstr(argv[place], "log") != nullptr ||
                               is_listed("--job-name --partition", argv[place]);
    if (++place; is_long && !takes_program && names_program(place)) possible = place;
  }
  return possible == 0 || names_program(place) ? place : possible;
}

/// srun may start several commands, or send its command's file to the nodes.
bool starts_one_command(const char* name, Strings argv, Strings environment) {
  const std::size_t task = find_task(argv);
  for (std::size_t i = 1; i < task; ++i) {
    if (starts_with(argv[i], "--multi") || starts_with(argv[i], "--bcast")) return false;
  }
  return is_listed("srun", name) && argv[task] != nullptr &&
         argv[find_word(argv, ":")] == nullptr && value_in(environment, "SLURM_BCAST=") == nullptr;
}

/// `rest` is what follows `--export`.
bool exports_all(const char* rest) {
  return starts_with(rest + std::strspn(rest, "= \t\"'"), "ALL");
}

/// Returns whether no directive of a batch script limits the variables.
bool script_exports_all(const char* script) {
  Buffer<(64 << 10)> head;
  const File file(Path(script), O_RDONLY | O_NONBLOCK);
  ::syscall(SYS_pread64, file.get(), head.data(), head.size() - 1, 0L);
  for (const char* line = head.data(); (line = std::strstr(line, "\n#SBATCH")) != nullptr;) {
    const char* option = std::strstr(++line, "--export");
    if (option != nullptr && option < ::strchrnul(line, '\n') &&
        !exports_all(option + std::strlen("--export")))
      return false;
  }
  return true;
}

}  // namespace

/// Multi-node launchers such as DeepSpeed's and `mpirun` pass only a few variables on. The login
/// shell starts again, since it does the command's redirections itself. A server may accept the
/// command of a file transfer only as it is.
int start_ssh(Strings argv, Strings environment, Start start) {
  const std::size_t place = find_remote_command(argv);
  const bool has_command = argv[place] != nullptr;
  for (const char* transfer : {"git-", "rsync", "scp", "sftp"}) {
    if (place == 0 || (has_command && starts_with(argv[place], transfer)))
      return start(argv, environment);
  }
  const Path directory = library_directory();
  const bool has_space = std::strchr(library_path(), ' ') != nullptr;
  return with_quoted(argv + place, [&](const char* command) {
    return with_text({"test -d \"", directory.c_str(), "\" && export LD_PRELOAD=\"",
                      has_space ? system::kCopyOnWriteLibrary : library_path(),
                      has_space ? "\" LD_LIBRARY_PATH=\"${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}" : "",
                      has_space ? directory.c_str() : "",
                      has_command ? R"(" && exec "$SHELL" -c )" : R"("; exec "$SHELL" -l)",
                      has_command ? command : "", ";"},
                     [&](const char* prefix) {
                       return with_words(argv, place, &prefix, 1,
                                         [&](Strings words) { return start(words, environment); });
                     });
  });
}

bool can_reach_tasks(const char* name, Strings argv, Strings environment) {
  if (starts_one_command(name, argv, environment)) return true;
  const bool is_batch = is_listed("sbatch", name);
  const std::size_t task = is_batch ? find_task(argv) : count_of(argv);
  bool is_stated = false;
  for (std::size_t i = 1; i < task; ++i) {
    if (!starts_with(argv[i], "--export")) continue;
    const char* rest = argv[i] + std::strlen("--export");
    if (!exports_all(*rest == '\0' && argv[i + 1] != nullptr ? argv[i + 1] : rest)) return false;
    is_stated = true;
  }
  const char* variable = value_in(environment, is_batch ? "SBATCH_EXPORT=" : "SRUN_EXPORT_ENV=");
  if (variable == nullptr && !is_batch) variable = value_in(environment, "SLURM_EXPORT_ENV=");
  if (is_stated || variable != nullptr) return is_stated || exports_all(variable);
  return argv[task] == nullptr || script_exports_all(argv[task]);
}

/// The first `env` sets the variables, whatever srun exports, and the second has the library. srun
/// also finds a command in the working directory, which `env` does not.
int start_slurm(const char* name, Strings argv, Strings environment, Start start) {
  if (!starts_one_command(name, argv, environment)) return start(argv, environment);
  const auto setting = [&](const char* prefix) {
    return value_in(environment, prefix) - std::strlen(prefix);
  };
  constexpr const char* kEnv = "/usr/bin/env";
  const char* prefix[4] = {kEnv, setting("LD_PRELOAD=")};
  std::size_t count = 2;
  if (std::strchr(library_path(), ' ') != nullptr) prefix[count++] = setting("LD_LIBRARY_PATH=");
  prefix[count++] = kEnv;
  const std::size_t task = find_task(argv);
  const bool is_here = is_program(argv[task]) && !is_program(find_program(argv[task]).c_str());
  return with_text({is_here ? "./" : "", argv[task]}, [&](char* program) {
    return with_words(argv, task, prefix, count, [&](char** words) {
      words[task + count] = program;
      return start(words, environment);
    });
  });
}

}  // namespace runbench::copy_on_write
// NOLINTEND(*-avoid-c-arrays)
