#include "commands.hpp"
#include "console.hpp"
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

int run_or_plan(const Tokens& tokens, bool only_plan) {
  Registry registry;
  Console console;
  const Flags flags = suite_flags(SuiteCommand::run) + output_flags() + help_flag();
  const Invocation call = read_invocation(tokens, flags, registry);
  const Arguments& arguments = call.arguments;
  if (arguments.find("help"))
    return show_help(call.plugin != nullptr ? describe_plugin(*call.plugin) : kRunUsage, flags);

  if (only_plan || arguments.find("dry-run"))
    return show_plan(plan(call.suite, registry, console), arguments);

  try {
    return run_and_report(arguments, registry,
                          [&](Observer& observer, const std::stop_token& stop) {
                            return run(call.suite, registry, observer, stop);
                          });
  } catch (const DryRun& dry_run) {
    return show_plan(dry_run.plan(), arguments);
  }
}

}  // namespace

int run_command(const Tokens& tokens) { return run_or_plan(tokens, false); }

int plan_command(const Tokens& tokens) { return run_or_plan(tokens, true); }

}  // namespace runbench::cli
