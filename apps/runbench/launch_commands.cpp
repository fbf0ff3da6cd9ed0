#include "commands.hpp"
#include "console.hpp"
#include "exit_codes.hpp"
#include "inputs.hpp"
#include "interruption.hpp"
#include "invocation.hpp"
#include "outputs.hpp"
#include "plugin_flags.hpp"
#include "runbench/run.hpp"
#include "search_commands.hpp"

namespace runbench::cli {
namespace {

constexpr const char* kRunUsage =
    R"(Usage: runbench [run|plan] SUITE.yaml [FLAG...] [-- ARGUMENT...]
       runbench [run|plan] --plugin NAME [FLAG...] [-- ARGUMENT...]

'run' runs every case of a suite and reports on the results. 'plan' only prints the commands of the
cases. If you name a suite or a plugin, --help also lists the plugin's own options.
)";

constexpr const char* kResumeUsage = R"(Usage: runbench resume DIR [FLAG...]

'resume' does every run of a result directory that never started or was interrupted. It also
continues an 'ab' or a 'bisect', and only those take --max-repeat and --budget.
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

int resume_command(const Tokens& tokens) {
  const Flags flags = Flags{{"retry-failed", "", "Also repeats the runs that failed."}} +
                      effort_flags() + suite_flags(SuiteCommand::resume) + output_flags() +
                      help_flag();
  const Arguments arguments = parse_arguments(tokens, flags);
  if (arguments.find("help")) return show_help(kResumeUsage, flags);
  const std::string& directory = arguments.exactly(1, "one result directory").front();
  check_resumed_inputs_are_spared(arguments, directory);
  const ResumeOptions options{arguments.find("retry-failed").has_value(),
                              overrides_from(arguments, {})};
  if (const auto code = resume_search(directory, options, arguments)) return *code;
  Registry registry;
  Console console;
  const Outputs outputs(arguments, registry);
  const Interruption interruption;
  return interruption.exit_code(
      outputs.deliver(resume(directory, options, registry, console, interruption.token())));
}

}  // namespace runbench::cli
