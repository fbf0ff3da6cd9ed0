#include "commands.hpp"
#include "invocation.hpp"
#include "outputs.hpp"
#include "plugin_flags.hpp"
#include "runbench/doctor.hpp"

namespace runbench::cli {
namespace {

constexpr const char* kDoctorUsage = R"(Usage: runbench doctor
       runbench doctor SUITE.yaml [FLAG...]
       runbench doctor --plugin NAME [FLAG...] [-- ARGUMENT...]

'doctor' checks the tools, devices and disk space of this machine. If you give it the arguments of a
run, it also checks that suite's programs, paths, hosts and Slurm requests. It starts no job, and it
exits with 2 if it finds a problem.
)";

}  // namespace

int doctor_command(const Tokens& tokens) {
  Registry registry;
  const Flags flags =
      Flags{{"report", "FORMAT=FILE",
             "Checks that 'run' could write this report. You can repeat this flag."}} +
      report_flags("terminal, json") + without(suite_flags(SuiteCommand::run), {"dry-run"}) +
      help_flag();
  const auto [suite, arguments, plugin] = read_invocation(tokens, flags, registry);
  if (arguments.find("help")) return show_help(kDoctorUsage, flags, plugin);
  if (plugin == nullptr) {
    arguments.refuse(without(flags, {"format", "output", "report", "devices", "out"}),
                     "there is no suite or --plugin to check");
  }
  const std::vector<Destination> reports = destinations(arguments);
  for (std::size_t i = 1; i < reports.size(); ++i) find_reporter(reports[i].format, registry);
  const Destination& destination = reports.front();
  report(Diagnosis(), destination.format);  // Or throws.
  const Diagnosis diagnosis = doctor(suite, registry);
  if (!destination.write(report(diagnosis, destination.format))) return kNotPassed;
  return exit_code_of(diagnosis);
}

}  // namespace runbench::cli
