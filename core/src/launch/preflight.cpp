#include "launch/preflight.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "api/api.hpp"
#include "formats/tree.hpp"
#include "formats/units.hpp"
#include "launch/scripts/batch_script.hpp"
#include "launch/scripts/ssh_commands.hpp"
#include "launch/slurm/client.hpp"
#include "launch/ssh/remote_hosts.hpp"
#include "store/detection.hpp"
#include "store/result_directory.hpp"
#include "store/sources.hpp"
#include "suite/planner.hpp"
#include "system/bindings.hpp"
#include "system/supervisor.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;
namespace {

bool is_known_only_at_launch(const Word& word) {
  return std::ranges::any_of(word.parts(), [](const Word::Part& part) {
    return part.kind == Word::Kind::run_dir || part.kind == Word::Kind::result_dir ||
           part.kind == Word::Kind::fact;
  });
}

void check_command(const Command& command, const system::Bindings& bindings,
                   const suite::Config& config) {
  if (!command.host.empty() || is_known_only_at_launch(command.cwd) ||
      is_known_only_at_launch(command.argv.front()))
    return;
  const fs::path cwd = system::resolve(command.cwd, bindings);
  if (!fs::is_directory(cwd)) {
    throw Error(config.cwd.where(), fmt::format("the directory '{}' does not exist", cwd.string()),
                "in a suite file, a relative path starts from that file's directory");
  }
  const std::string program = system::resolve(command.argv.front(), bindings);
  if (system::find_program(program, system::environment_of(command, bindings), cwd)) return;

  std::string hint = program.find('/') == std::string::npos
                         ? "it is not on PATH; install it, or activate its environment"
                         : fmt::format("the job runs in '{}'", cwd.string());
  if (fs::is_regular_file(cwd / program))
    hint =
        "make it executable and write it with a directory, as in ./train.sh; or name its "
        "interpreter first";
  throw Error(formats::locate(config.document, program),
              fmt::format("cannot find the program '{}'", program), hint);
}

void check_copy(const Plan::Copy& copy, const system::Bindings& bindings, const Value& document) {
  if (!copy.from.empty() || is_known_only_at_launch(copy.path)) return;
  const std::string path = system::resolve(copy.path, bindings);
  if (::access(path.c_str(), R_OK) == 0) return;
  const Error error = formats::file_error("copy", path);
  throw Error(formats::locate(document, path), error.what(),
              "create it here, or name another with the plugin's option for it; see --help");
}

}  // namespace

std::vector<MissingInput> missing_inputs(const suite::Sweep& sweep,
                                         const system::Environment& environment) {
  const system::Bindings bindings{.environment = &environment};
  std::set<std::string> seen;  // It holds the messages so far, and what has been checked.
  std::vector<MissingInput> found;
  const auto attempt = [&](bool is_certain, const auto& check) {
    try {
      check();
    } catch (const Error& error) {
      if (seen.insert(error.what()).second) found.push_back({error, is_certain});
    }
  };
  const auto inspect = [&](const Plan& plan, bool comes_first) {
    system::for_each_word(
        plan, [&](const Word& word) { attempt(true, [&] { system::resolve(word, bindings); }); });
    for (const char* tool : {"ssh", "rsync"}) {
      if (!ssh::hosts_of(plan).empty() && seen.insert(tool).second)
        attempt(true, [&] { ssh::with_program_path({tool}, environment); });
    }
    for (const Plan::Copy& copy : plan.copies) {
      attempt(comes_first && ssh::hosts_needed_at(plan) == 0,
              [&] { check_copy(copy, bindings, sweep.config.document); });
    }
    for (const Command& command : plan.commands) {
      if (seen.insert(command.cwd.shown() + '\n' + command.argv.front().shown()).second)
        attempt(comes_first, [&] { check_command(command, bindings, sweep.config); });
      comes_first = false;
    }
  };
  attempt(true, [] { system::check_installed(system::supervisor_path()); });
  inspect(sweep.plan.setup, true);
  for (const PlannedCase& point : sweep.plan.cases)
    inspect(point.plan, sweep.plan.setup.commands.empty());
  return found;
}

void preflight(const suite::Planned& planned, Observer& observer) {
  check_inputs(planned.sweep, planned.environment);
  check_pool(planned.sweep, planned.config.policy, planned.pool, observer);
  for (const std::string& wait : check_slurm(planned)) observer.note(wait);
}

void check_inputs(const suite::Sweep& sweep, const system::Environment& environment) {
  for (const auto& [error, is_certain] : missing_inputs(sweep, environment)) {
    if (is_certain) throw Error(error);
  }
}

std::optional<Error> shortage_of_space(const fs::path& results) {
  constexpr std::uintmax_t kEnough = std::uintmax_t{1} << 30U;
  std::error_code unknown;
  const fs::space_info space = fs::space(formats::nearest_existing(results), unknown);
  if (unknown || space.available >= kEnough) return std::nullopt;
  return Error(fmt::format("only {} is free for {}", formats::format_bytes(space.available),
                           results.string()),
               "make room, or name another directory with --out");
}

bool plugin_reads(const fs::path& directory, const suite::Sweep& sweep, Registry& registry) {
  return store::holds_plugin_results(directory, judging_config(sweep),
                                     loader::catalog_of(registry));
}

std::set<std::string> check_slurm(const suite::Planned& planned) {
  const suite::Sweep& sweep = planned.sweep;
  if (!sweep.plan.cases.front().slurm) return {};
  system::check_installed(slurm::node_program());
  const slurm::Client client(planned.environment);
  if (client.is_in_allocation() && planned.config.policy.detach) {
    throw Error(sweep.config.where(&suite::Policy::detach),
                "inside an allocation the runs are steps, which end with runbench",
                "start runbench outside it");
  }
  std::set<std::vector<std::string>> checked;
  std::set<std::string> waits;
  for (const PlannedCase& point : sweep.plan.cases) {
    if (!checked.insert(slurm::sbatch_options(*point.slurm)).second) continue;
    if (const auto reason = client.check(*point.slurm))
      waits.insert("jobs cannot start now, and will wait: " + *reason);
  }
  return waits;
}

void check_pool(const suite::Sweep& sweep, const suite::Policy& policy, const devices::Pool& pool,
                Observer& observer) {
  if (pool.listing_problem) observer.warning(*pool.listing_problem);
  if (!pool.taken.empty()) {
    observer.warning(fmt::format("{} shows a process on {} of the {} devices", pool.source,
                                 pool.taken.size(), pool.ids.size()));
  }
  if (!policy.pack) return;
  if (pool.ids.empty())
    throw Error(sweep.config.where(&suite::Policy::pack), "there are no devices to pack cases on",
                "name them with --devices");
  if (std::ranges::none_of(sweep.plan.cases,
                           [](const PlannedCase& point) { return point.plan.devices > 0; })) {
    observer.warning(
        "no case says how many devices it needs, so each gets them all and none is packed");
  }
}

suite::Config judging_config(const suite::Sweep& sweep) {
  suite::Config config = sweep.config;
  config.plugin = sweep.plan.plugin;
  config.judging.subset |= !config.only.map().empty();
  config.only = {};
  return config;
}

std::optional<fs::path> history_to_keep(const suite::Config& config) {
  return config.judging.baseline ? std::nullopt : config.judging.history;
}

void check_history(const suite::Planned& planned, Registry& registry) {
  const suite::Config& config = planned.config;
  const std::optional<fs::path> file = history_to_keep(config);
  if (!file) return;
  if (config.out &&
      formats::relative_inside(fs::weakly_canonical(*file), fs::weakly_canonical(*config.out))) {
    throw Error(config.where(&suite::Judging::history),
                "the history is inside the result directory, which the next run moves aside",
                "keep the history outside it");
  }
  // SQLite also writes a journal beside the file.
  for (const fs::path& needed : {formats::nearest_existing(file->parent_path()) / ".", *file}) {
    if (::access(needed.c_str(), W_OK) != 0 && errno != ENOENT)
      throw formats::file_error("write", *file);
  }
  api::compare_with_history(store::pending_results(planned.sweep), judging_config(planned.sweep),
                            registry);
}

std::optional<Results> read_baseline(const suite::Planned& planned, Registry& registry) {
  const suite::Sweep& sweep = planned.sweep;
  const auto& path = planned.config.judging.baseline;
  if (!path) {
    suite::refuse_judging_flags(planned, registry.load(sweep.plan.plugin).description);
    return std::nullopt;
  }
  Results base = store::read_any(*path, judging_config(sweep), loader::catalog_of(registry));
  api::compare(base, store::pending_results(sweep), judging_config(sweep), registry);
  return base;
}

}  // namespace runbench::launch
