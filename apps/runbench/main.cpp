#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "commands.hpp"
#include "console.hpp"
#include "exit_codes.hpp"
#include "formats/text.hpp"
#include "runbench/run.hpp"

namespace runbench::cli {
namespace {

struct Verb {
  std::string_view name;
  int (*act)(const Tokens&);
  std::string_view summary;
};

constexpr std::array kCommands{
    Verb{"run", run_command, "run a suite and report on it (the default)"},
    Verb{"plan", plan_command, "print a suite's cases and their exact commands"},
    Verb{"resume", resume_command, "do the runs that a result directory still lacks"},
    Verb{"parse", parse_command, "read existing logs"},
    Verb{"compare", compare_command, "say whether new results are worse than a base"},
    Verb{"baseline", baseline_command, "write a small baseline to compare with later"},
    Verb{"history", history_command, "keep results over time, and find where they changed"},
    Verb{"tune", tune_command, "find the largest value of a parameter that fits in memory"},
    Verb{"ab", ab_command,
         "run two revisions or settings in turn, until it is clear which is better"},
    Verb{"bisect", bisect_command, "find the first commit that is slower or numerically different"},
    Verb{"report", report_command, "report on a result directory"},
    Verb{"doctor", doctor_command, "check this machine, and what a suite needs, before a long run"},
    Verb{"plugins", plugins_command, "list the plugins, start a new one, or check one"},
};

std::string overview() {
  std::string out =
      R"(runbench launches training benchmarks, reads their logs, and judges the results.

Usage: runbench [VERB] SUITE.yaml [FLAG...]
       runbench [VERB] --plugin NAME [FLAG...] [-- ARGUMENT...]

Verbs:
)";
  for (const Verb& verb : kCommands) out += fmt::format("  {:<10}{}\n", verb.name, verb.summary);
  return out + R"(
For more: runbench VERB --help, runbench --plugin NAME --help, runbench --version
Exit codes: 0 passed; 1 regression; 2 bad input; 3 a case failed or is incomplete;
  4 unsure, with --strict or after a large change; 128+N signal N
)";
}

void check_is_no_misspelt_command(const std::string& word) {
  if (word.starts_with('-') || std::filesystem::exists(word)) return;
  std::vector<std::string> names;
  for (const Verb& verb : kCommands) names.emplace_back(verb.name);
  if (const auto guess = formats::closest(word, names)) {
    throw Error("'" + word + "' is neither a verb nor a suite file",
                "did you mean '" + *guess + "'?");
  }
}

int dispatch(const Tokens& tokens) {
  if (tokens.empty())
    throw Error("nothing to do", "name a suite file or a --plugin; 'runbench --help' says more");
  const std::string& first = tokens.front();
  if (tokens.size() == 1 &&
      (first == "--help" || first == "-h" || first == "help" || first == "--version")) {
    print(first == "--version" ? "runbench " RUNBENCH_VERSION "\n" : overview());
    return kPassed;
  }
  const auto* verb = std::ranges::find(kCommands, first, &Verb::name);
  if (verb != kCommands.end()) return verb->act({tokens.begin() + 1, tokens.end()});
  check_is_no_misspelt_command(first);
  return run_command(tokens);
}

/// A closed reader or a limit on file sizes must be an error, not a signal, and a closed stream's
/// number must not go to a result file.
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
  } catch (const runbench::Aborted& error) {
    cli::print_error(error);
    return cli::kNotPassed;
  } catch (const runbench::Error& error) {
    cli::print_error(error);
  } catch (const std::bad_alloc&) {
    cli::print_error(runbench::Error("runbench itself ran out of memory"));
  } catch (const std::exception& error) {
    cli::print_error(runbench::Error(error.what()));
  }
  return cli::kBadInput;
}
