#include "launch/preflight.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "formats/tree.hpp"
#include "launch/supervisor.hpp"
#include "system/bindings.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;
namespace {

bool awaits_launch(const Word& word) {
  return std::ranges::any_of(word.parts(), [](const Word::Part& part) {
    return part.kind == Word::Kind::run_dir || part.kind == Word::Kind::result_dir;
  });
}

void check_command(const Command& command, const system::Bindings& bindings,
                   const Value& document) {
  if (awaits_launch(command.cwd) || awaits_launch(command.argv.front())) return;
  const fs::path cwd = system::resolve(command.cwd, bindings);
  if (!fs::is_directory(cwd)) {
    throw Error(document["cwd"].where(),
                fmt::format("the directory '{}' does not exist", cwd.string()),
                "in a suite file, a relative path starts from that file's directory");
  }
  const std::string program = system::resolve(command.argv.front(), bindings);
  if (system::find_program(program, system::environment_of(command, bindings), cwd)) return;

  std::string hint = program.find('/') == std::string::npos
                         ? "it is not on PATH"
                         : fmt::format("the job runs in '{}'", cwd.string());
  if (fs::is_regular_file(cwd / program))
    hint =
        "make it executable and write it with a directory, as in ./train.sh; or name its "
        "interpreter first";
  throw Error(formats::locate(document, program),
              fmt::format("cannot find the program '{}'", program), hint);
}

}  // namespace

void preflight(const suite::Sweep& sweep, const system::Environment& environment) {
  check_supervisor();
  const system::Bindings bindings{.environment = &environment};
  const auto check_variables = [&](const Plan& plan) {
    system::for_each_word(plan, [&](const Word& word) { system::resolve(word, bindings); });
  };
  check_variables(sweep.plan.setup);
  for (const PlannedCase& point : sweep.plan.cases) check_variables(point.plan);

  if (!sweep.plan.setup.commands.empty())
    return check_command(sweep.plan.setup.commands.front(), bindings, sweep.document);
  std::set<std::pair<std::string, std::string>> checked;
  for (const PlannedCase& point : sweep.plan.cases) {
    const Command& first = point.plan.commands.front();
    if (checked.emplace(first.cwd.shown(), first.argv.front().shown()).second)
      check_command(first, bindings, sweep.document);
  }
}

void check_packing(const suite::Sweep& sweep, const suite::Policy& policy,
                   const devices::Pool& pool, Observer& observer) {
  if (!policy.pack) return;
  if (pool.ids.empty())
    throw Error(sweep.document["pack"].where(), "there are no devices to pack cases on",
                "name them with --devices");
  if (std::ranges::none_of(sweep.plan.cases,
                           [](const PlannedCase& point) { return point.plan.devices > 0; })) {
    observer.warning(
        "no case says how many devices it needs, so each gets them all and none is packed");
  }
}

}  // namespace runbench::launch
