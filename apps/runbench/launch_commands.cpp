#include "commands.hpp"
#include "console.hpp"
#include "interruption.hpp"
#include "invocation.hpp"
#include "outputs.hpp"
#include "plugin_flags.hpp"
#include "runbench/run.hpp"
namespace runbench::cli {
namespace {

constexpr const char* kRunUsage =
    R"(Usage: runbench [run|plan] SUITE.yaml [FLAG...] [-- ARGUMENT...]
       runbench [run|plan] --plugin NAME [FLAG...] [-- ARGUMENT...]

'run' runs every case of a suite and reports on the results. 'plan' only prints the commands of the
cases. If you name a suite or a plugin, --help also lists the plugin's own options.
)";

int show_plan(const SuitePlan& plan, const Arguments& arguments) {
  const Destination destination = destinations(arguments).front();
  return destination.write(report(plan, destination.format)) ? kPassed : kNotPassed;
}

int run_or_plan(const Tokens& tokens, bool only_plan) {
  Registry registry;
  Console console;
  const Flags flags = suite_flags(SuiteCommand::run) + output_flags() + help_flag();
  const auto [suite, arguments, plugin] = read_invocation(tokens, flags, registry);
  if (arguments.find("help"))
    return show_help(plugin != nullptr ? describe_plugin(*plugin) : kRunUsage, flags);

  if (only_plan || arguments.find("dry-run"))
    return show_plan(plan(suite, registry, console), arguments);

  const Outputs outputs(arguments, registry);
  const Interruption interruption;
  try {
    return interruption.exit_code(
        outputs.deliver(run(suite, registry, console, interruption.token())));
  } catch (const DryRun& dry_run) {
    return show_plan(dry_run.plan(), arguments);
  }
}

}  // namespace

int run_command(const Tokens& tokens) { return run_or_plan(tokens, false); }

int plan_command(const Tokens& tokens) { return run_or_plan(tokens, true); }

}  // namespace runbench::cli
