#include <fmt/format.h>
#include <unistd.h>

#include <set>

#include "doctor/checks.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "launch/preflight.hpp"
#include "store/directory_lock.hpp"
#include "suite/job_environment.hpp"
#include "system/bindings.hpp"
#include "system/python.hpp"

namespace runbench::checks {
namespace {

bool names_a_script(const std::string& word) {
  return (word.ends_with(".py") || word.ends_with(".sh")) &&
         word.find_first_of(" =") == std::string::npos;
}

/// Checks what an interpreter is told to run, which is the module after `-m` or the first script.
std::optional<Error> missing_code(const Command& command, const system::Bindings& bindings) {
  const std::vector<std::string> argv = system::resolve(command.argv, bindings);
  const system::Environment env = system::environment_of(command, bindings);
  const std::filesystem::path cwd = system::resolve(command.cwd, bindings);
  const auto program = system::find_program(argv.front(), env, cwd);
  const auto python = program ? system::python_of(*program) : std::nullopt;
  if (python && argv.size() > 2 && argv[1] == "-m") {
    const std::string package = argv[2].substr(0, argv[2].find('.'));
    if (std::filesystem::exists(cwd / package) ||
        std::filesystem::exists(cwd / (package + ".py")) ||
        system::find_python_package(*python, package, env))
      return std::nullopt;
    return Error(fmt::format("{} cannot import {}", *python, package),
                 "install it, activate its environment, or give --python");
  }
  for (std::size_t i = 1; i < argv.size(); ++i) {
    const std::string& word = argv[i];
    if (!names_a_script(word)) continue;
    if (command.argv[i] != word || std::filesystem::exists(cwd / word)) break;
    return Error(fmt::format("the script '{}' does not exist", word),
                 fmt::format("the job runs in '{}'; --cwd changes that", cwd.string()));
  }
  return std::nullopt;
}

std::vector<Error> missing_code(const suite::Planned& planned) {
  const system::Bindings bindings{.environment = &planned.environment};
  std::set<std::string> seen;
  std::vector<Error> errors;
  for (const PlannedCase& point : planned.sweep.plan.cases) {
    for (const Command& command : point.plan.commands) {
      std::string start = command.cwd.shown();
      for (std::size_t i = 0; i < command.argv.size(); ++i) {
        const std::string word = command.argv[i].shown();
        if (i < 3 || names_a_script(word)) start += '\n' + word;
      }
      if (!command.host.empty() || suite::container_engine(command.argv) ||
          !seen.insert(start).second)
        continue;
      auto error = missing_code(command, bindings);
      if (error && seen.insert(error->what()).second) errors.push_back(*std::move(error));
    }
  }
  return errors;
}

}  // namespace

void check_paths(Findings findings, const suite::Planned& planned) {
  std::vector<launch::MissingInput> found =
      launch::missing_inputs(planned.sweep, planned.environment);
  if (found.empty()) {
    for (Error& error : missing_code(planned))
      found.push_back({std::move(error), planned.sweep.plan.setup.commands.empty()});
  }
  for (const auto& [error, is_certain] : found) {
    if (is_certain) {
      findings.add(Diagnosis::Level::problem, error);
    } else {
      findings.add(Diagnosis::Level::warning,
                   fmt::format("{}, unless an earlier command creates it", error.what()),
                   error.hint());
    }
  }
  if (found.empty())
    findings.ok("the commands' programs, scripts, directories and variables are there");
}

void check_baseline(Findings findings, const suite::Planned& planned, Registry& registry) {
  std::optional<Results> base;
  const auto read = [&] { base = launch::read_baseline(planned, registry); };
  if (findings.passes(read, "name a result directory, or a file from 'runbench baseline'") && base)
    findings.ok("it can be compared with, and has " + formats::counted(base->cases.size(), "case"));
}

void check_out(Findings findings, const suite::Planned& planned, Registry& registry) {
  if (!planned.config.out) return;
  const std::filesystem::path& out = *planned.config.out;
  if (::access(out.c_str(), R_OK) != 0) return;  // It is new, or `check_disk` reports it.
  findings.passes([&] {
    store::check_claimable(out, [&] { return launch::plugin_reads(out, planned.sweep, registry); });
  });
}

void check_packing(Findings findings, const suite::Planned& planned) {
  devices::Pool pool = planned.pool;
  pool.taken.clear();  // `check_devices` reports these two.
  pool.listing_problem.reset();
  findings.passes(
      [&] { launch::check_pool(planned.sweep, planned.config.policy, pool, findings); });
}

}  // namespace runbench::checks
