// Runs all the checks, and has those of a suite: its files, baseline, hosts and requests to Slurm.
#include <fmt/format.h>
#include <unistd.h>

#include <set>

#include "doctor/checks.hpp"
#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "formats/units.hpp"
#include "launch/preflight.hpp"
#include "launch/scripts/ssh_commands.hpp"
#include "launch/slurm/client.hpp"
#include "launch/ssh/remote_hosts.hpp"
#include "runbench/plugin/scanner.hpp"
#include "store/directory_lock.hpp"
#include "suite/job_environment.hpp"
#include "system/bindings.hpp"
#include "system/process.hpp"
#include "system/python.hpp"

namespace runbench::checks {
namespace fs = std::filesystem;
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

/// Returns a lower bound if the directory is too large to walk in 5 s.
std::uintmax_t bytes_under(const fs::path& path) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  std::uintmax_t total = formats::size_of(path);
  std::error_code status;
  for (fs::recursive_directory_iterator
           entry(path, fs::directory_options::skip_permission_denied, status),
       end;
       !status && entry != end && std::chrono::steady_clock::now() < deadline;
       entry.increment(status))
    total += formats::size_of(entry->path());
  return total;
}

/// Checks the nearest ancestor of the path that exists on the host.
bool has_room(Findings& findings, const ssh::Connection& connection, const std::string& host,
              const std::string& path, std::uintmax_t bytes) {
  const std::string script = fmt::format(
      "p={}; [ -e \"$p\" ] && echo has-it; until [ -e \"$p\" ]; do p=$(dirname \"$p\"); done; "
      "[ -w \"$p\" ] || echo read-only; set -- $(df -Pk \"$p\" | tail -n 1); echo free-kib $4",
      formats::shell_quote(path));
  const std::string answer =
      system::capture(connection.command(host, script), connection.environment).value_or("");
  const bool has_it = scan::contains(answer, "has-it");
  const std::optional<Number> free = scan::field(answer, "free-kib");
  if (scan::contains(answer, "read-only")) {
    findings.add(has_it ? Diagnosis::Level::warning : Diagnosis::Level::problem,
                 fmt::format("{} cannot be written on {}", path, host),
                 "create that directory on the host, and make it writable for your user");
    return false;
  }
  if (has_it || !free || free->value * 1024 >= static_cast<double>(bytes)) return true;
  findings.add(Diagnosis::Level::problem,
               fmt::format("{} has {} free for {}, which needs {}", host,
                           formats::format_bytes(static_cast<std::uintmax_t>(free->value * 1024)),
                           path, formats::format_bytes(bytes)),
               "make room there");
  return false;
}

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

void check_history(Findings findings, const suite::Planned& planned, Registry& registry) {
  const auto file = launch::history_to_keep(planned.config);
  if (file &&
      findings.passes([&] { launch::check_history(planned, registry); }, "name another file"))
    findings.ok(std::filesystem::exists(*file) ? "it can be used" : "the first run creates it");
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

void check_hosts(Findings findings, const suite::Planned& planned) {
  std::set<std::string> names;
  std::map<std::string, std::uintmax_t> paths;
  ssh::Connection connection{"", ssh::kDefaultTimeout, planned.environment};
  const auto gather = [&](const Plan& plan) {
    for (const std::string& name : ssh::hosts_of(plan)) names.insert(name);
    if (!plan.ssh_config.empty()) connection.config = plan.ssh_config;
    for (const Plan::Copy& copy : plan.copies) {
      const std::string path = copy.path.shown();
      if (copy.from.empty() && copy.path == path && !paths.contains(path))
        paths[path] = bytes_under(path);
    }
  };
  gather(planned.sweep.plan.setup);
  for (const PlannedCase& point : planned.sweep.plan.cases) gather(point.plan);

  findings.passes([&] {
    for (const ssh::Host& host : ssh::check_hosts({names.begin(), names.end()}, connection, {})) {
      bool is_ready = !host.problem;
      if (host.problem) findings.add(Diagnosis::Level::problem, *host.problem);
      for (const auto& [path, bytes] : paths)
        is_ready &= !host.problem && has_room(findings, connection, host.name, path, bytes);
      if (is_ready) findings.ok(host.name + " answers, and has rsync and room");
    }
  });
}

void check_queue(Findings findings, const suite::Planned& planned) {
  std::set<std::string> waits;
  if (!findings.passes([&] { waits = launch::check_slurm(planned); })) return;
  for (const std::string& wait : waits)
    findings.add(Diagnosis::Level::warning, wait,
                 "'sinfo -R' lists the nodes that are out of service");
  findings.ok(slurm::Client(planned.environment).is_in_allocation()
                  ? "the runs fit this allocation, as steps"
                  : "Slurm would accept each case's job");
}

void check_suite(Diagnosis& diagnosis, const suite::Planned& planned, Registry& registry) {
  check_packing({diagnosis, "suite"}, planned);
  check_paths({diagnosis, "paths"}, planned);
  check_baseline({diagnosis, "baseline"}, planned, registry);
  check_history({diagnosis, "history"}, planned, registry);
  check_hosts({diagnosis, "hosts"}, planned);
  const auto needs_devices = [](const PlannedCase& point) { return point.plan.devices > 0; };
  if (planned.config.policy.slurm) {
    check_queue({diagnosis, "slurm"}, planned);
  } else {
    check_devices({diagnosis, "devices"}, planned.pool,
                  std::ranges::any_of(planned.sweep.plan.cases, needs_devices));
  }
  check_out({diagnosis, "disk"}, planned, registry);
}

std::optional<suite::Planned> checked_plan(Findings findings, const Suite& suite,
                                           Registry& registry) {
  std::optional<suite::Planned> planned;
  findings.passes([&] {
    planned = suite::plan_sweep(suite, loader::catalog_of(registry), findings);
    const SuitePlan& plan = planned->sweep.plan;
    findings.ok(plan.plugin + " plans " + formats::counted(plan.cases.size(), "case"));
  });
  return planned;
}

}  // namespace
}  // namespace runbench::checks

runbench::Diagnosis runbench::doctor(const Suite& suite, Registry& registry) {
  using namespace checks;
  Diagnosis diagnosis;
  check_installation({diagnosis, "runbench"}, registry);
  check_tools({diagnosis, "tools"});

  suite::Config given;
  Findings(diagnosis, "suite").passes([&] { given = suite::read_config(suite.document()); });
  const auto planned =
      given.plugin.is_null() ? std::nullopt : checked_plan({diagnosis, "suite"}, suite, registry);
  if (planned) {
    check_suite(diagnosis, *planned, registry);
  } else {
    Findings findings(diagnosis, "devices");
    const Value chosen = given.plugin.is_null() ? given.policy.devices : Value();
    findings.passes([&] { check_devices(findings, devices::find_pool(chosen, ""), false); });
  }
  const auto& out = (planned ? planned->config : given).out;
  check_disk({diagnosis, "disk"}, std::filesystem::absolute(out.value_or(store::kDefaultParent)));
  return diagnosis;
}
