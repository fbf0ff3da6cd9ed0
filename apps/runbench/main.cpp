#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "commands.hpp"
#include "console.hpp"
#include "formats/text.hpp"
#include "runbench/run.hpp"

namespace runbench::cli {
namespace {

struct CliCommand {
  std::string_view name;
  int (*run)(const Tokens&);
  std::string_view summary;
};

constexpr std::array kCommands{
    CliCommand{"run", run_command, "Runs a suite and reports on it. This is the default command."},
    CliCommand{"plan", plan_command, "Prints the cases of a suite and their exact commands."},
    CliCommand{"resume", resume_command, "Does the runs that a result directory still lacks."},
    CliCommand{"parse", parse_command, "Reads existing logs and reports on them."},
    CliCommand{"compare", compare_command, "Says whether new results are worse than a base."},
    CliCommand{"why", why_command, "Says where a step's time goes, or what made it longer."},
    CliCommand{"baseline", baseline_command, "Writes a small baseline file to compare with later."},
    CliCommand{"history", history_command,
               "Keeps results over time, and finds where they changed."},
    CliCommand{"tune", tune_command, "Finds the largest value of a parameter that fits in memory."},
    CliCommand{"ab", ab_command, "Runs two revisions or settings alternately, and compares them."},
    CliCommand{"bisect", bisect_command,
               "Finds the first commit that is slower or numerically different."},
    CliCommand{"report", report_command, "Reports on a result directory."},
    CliCommand{"doctor", doctor_command,
               "Checks this machine, and what a suite needs, before a long run."},
    CliCommand{"plugins", plugins_command, "Lists the plugins, starts a new one, or checks one."},
};

std::string overview() {
  std::string out =
      R"(runbench launches training benchmarks, reads their logs, and judges the results.

Usage: runbench [COMMAND] [FLAG...] -- PROGRAM...
       runbench [COMMAND] SUITE.yaml [FLAG...]
       runbench [COMMAND] --plugin NAME [FLAG...] [-- ARGUMENT...]

Commands:
)";
  for (const CliCommand& command : kCommands)
    out += fmt::format("  {:<10}{}\n", command.name, command.summary);
  return out + R"(
'runbench COMMAND --help' lists the flags of a command, 'runbench --plugin NAME --help' lists the
options of a plugin, and 'runbench --version' prints the version.

Exit codes:
  0         Everything passed.
  1         There is a regression.
  2         The input is wrong.
  3         A case failed or is incomplete.
  4         A verdict is unsure, and either --strict was given or the change is large.
  128+N     Signal N stopped runbench.
)";
}

void refuse_misspelt_command(const std::string& word) {
  if (word.starts_with('-') || std::filesystem::exists(word)) return;
  std::vector<std::string> names;
  for (const CliCommand& command : kCommands) names.emplace_back(command.name);
  if (const auto guess = formats::closest(word, names)) {
    throw Error("'" + word + "' is neither a command nor a suite file",
                "did you mean '" + *guess + "'?");
  }
}

int dispatch(const Tokens& tokens) {
  if (tokens.empty())
    throw Error("there is nothing to do",
                "give a program after --, a suite file or a --plugin; 'runbench --help' says more");
  const std::string& first = tokens.front();
  if (tokens.size() == 1 &&
      (first == "--help" || first == "-h" || first == "help" || first == "--version")) {
    print(first == "--version" ? "runbench " RUNBENCH_VERSION "\n" : overview());
    return kPassed;
  }
  const auto* command = std::ranges::find(kCommands, first, &CliCommand::name);
  if (command != kCommands.end()) return command->run({tokens.begin() + 1, tokens.end()});
  refuse_misspelt_command(first);
  return run_command(tokens);
}

/// Turns a closed pipe or a limit on file sizes into an error instead of a signal. It also opens
/// any closed standard stream, so that a result file cannot get that stream's descriptor.
void protect_streams() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
}

}  // namespace
}  // namespace runbench::cli

int main(int argc, char** argv) {
  namespace cli = runbench::cli;
  cli::protect_streams();
  try {
    return cli::dispatch({argv + 1, argv + argc});
  } catch (const runbench::Error& error) {
    cli::print_error(error);
    return runbench::exit_code_of(error);
  } catch (const std::bad_alloc&) {
    cli::print_error(runbench::Error("runbench itself ran out of memory"));
  } catch (const std::exception& error) {
    cli::print_error(runbench::Error(error.what()));
  }
  return cli::kBadInput;
}
