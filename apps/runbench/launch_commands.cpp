// The commands that take the arguments of a run.
#include <algorithm>

#include "commands.hpp"
#include "console.hpp"
#include "formats/text.hpp"
#include "invocation.hpp"
#include "outputs.hpp"
#include "runbench/doctor.hpp"
#include "runbench/run.hpp"
#include "runbench/tune.hpp"

namespace runbench::cli {
namespace {

constexpr const char* kRunUsage =
    R"(Usage: runbench [run|plan] [FLAG...] -- PROGRAM...
       runbench [run|plan] SUITE.yaml [FLAG...] [-- ARGUMENT...]
       runbench [run|plan] --plugin NAME [FLAG...] [-- ARGUMENT...]

'run' runs every case of a suite and reports on the results. 'plan' only prints the commands of the
cases. With a program alone, runbench finds the metrics itself. If you name a suite, a plugin or a
program, --help also lists the plugin's own options.

With --history FILE, 'run' is a whole nightly gate: it judges the results against the history, runs
suspected regressions again, and records the night.
)";

int run_or_plan(const Tokens& tokens, bool only_plan) {
  Registry registry;
  const Flags flags = suite_flags(SuiteCommand::run) + output_flags() + help_flag();
  const Invocation call = read_invocation(tokens, flags, registry);
  const Arguments& arguments = call.arguments;
  if (arguments.find("help"))
    return show_help(call.plugin != nullptr ? describe_plugin(*call.plugin) : kRunUsage, flags);

  if (only_plan || arguments.find("dry-run")) {
    Console console;
    return show_plan(plan(call.suite, registry, console), arguments);
  }
  try {
    return run_and_report(arguments, registry,
                          [&](Observer& observer, const std::stop_token& stop) {
                            return run(call.suite, registry, observer, stop);
                          });
  } catch (const DryRun& dry_run) {
    return show_plan(dry_run.plan(), arguments);
  }
}

constexpr const char* kTuneUsage =
    R"(Usage: runbench tune --max NAME=LOW..HIGH [FLAG...] -- PROGRAM...
       runbench tune SUITE.yaml --max NAME=LOW..HIGH [FLAG...] [-- ARGUMENT...]
       runbench tune --plugin NAME --max NAME=LOW..HIGH [FLAG...] [-- ARGUMENT...]

'tune' finds the largest value of a parameter that does not run out of memory. It also reports the
fastest of the values that it tried. It does so for each combination of the suite's other
parameters.
)";

Flags tune_flags() {
  return {
      {"max", "NAME=LOW..HIGH", "Names the option or placeholder to tune, and gives its range."},
      {"step", "N", "Tries only multiples of N. The default is 1."},
      {"dry-run", "", "Prints the commands for both ends of the range instead of running them."}};
}

TuneOptions tune_options(const Arguments& arguments) {
  if (std::ranges::count(arguments.flags, "max", &Arguments::Given::flag) != 1)
    throw Error("'tune' takes one --max", "give it as in --max batch_size=1..4096");
  const auto [name, range] = split_assignment({"max", arguments.find("max").value_or("")});
  const std::size_t dots = range.find("..");
  if (dots == std::string::npos)
    throw Error(Location{"--max"}, "expected a range, found '" + range + "'",
                "write it as 1..4096");
  const auto whole = [](const std::string& text, const char* flag) {
    return Value(text).at({flag}).integer();
  };
  return {formats::replaced(name, "-", "_"), whole(range.substr(0, dots), "--max"),
          whole(range.substr(dots + 2), "--max"),
          whole(arguments.find("step").value_or("1"), "--step")};
}

constexpr const char* kDoctorUsage = R"(Usage: runbench doctor
       runbench doctor SUITE.yaml [FLAG...]
       runbench doctor --plugin NAME [FLAG...] [-- ARGUMENT...]

'doctor' checks the tools, devices and disk space of this machine. If you give it the arguments of a
run, it also checks that suite's programs, paths, hosts and Slurm requests. It starts no job, and it
exits with 2 if it finds a problem.
)";

}  // namespace

int run_command(const Tokens& tokens) { return run_or_plan(tokens, false); }

int plan_command(const Tokens& tokens) { return run_or_plan(tokens, true); }

int tune_command(const Tokens& tokens) {
  Registry registry;
  const Flags flags =
      tune_flags() + report_flags(kDocumentFormats) + suite_flags(SuiteCommand::tune) + help_flag();
  const Invocation call = read_invocation(tokens, flags, registry);
  const Arguments& arguments = call.arguments;
  if (arguments.find("help")) return show_help(kTuneUsage, flags, call.plugin_flags());
  const TuneOptions options = tune_options(arguments);
  try {
    return run_and_report<BuiltInOutputs<Tuning>>(
        arguments, registry, [&](Observer& observer, const std::stop_token& stop) {
          return tune(call.suite, options, registry, observer, stop);
        });
  } catch (const DryRun& dry_run) {
    return show_plan(dry_run.plan(), arguments);
  }
}

int doctor_command(const Tokens& tokens) {
  Registry registry;
  const Flags flags =
      Flags{{"report", "FORMAT=FILE",
             "Checks that 'run' could write this report. You can repeat this flag."}} +
      report_flags("terminal, json") + without(suite_flags(SuiteCommand::run), {"dry-run"}) +
      help_flag();
  const Invocation call = read_invocation(tokens, flags, registry);
  if (call.arguments.find("help")) return show_help(kDoctorUsage, flags, call.plugin_flags());
  if (call.plugin == nullptr) {
    call.arguments.refuse(without(flags, {"format", "output", "report", "devices", "out"}),
                          "there is no suite or --plugin to check");
  }
  const std::vector<Destination> reports = destinations(call.arguments);
  for (std::size_t i = 1; i < reports.size(); ++i) find_reporter(reports[i].format, registry);
  report(Diagnosis(), reports.front().format);  // It throws for an unknown format.
  const Diagnosis diagnosis = doctor(call.suite, registry);
  return write_reports(diagnosis, {reports.front()}) ? exit_code_of(diagnosis) : kNotPassed;
}

}  // namespace runbench::cli
