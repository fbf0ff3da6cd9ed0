#include "commands.hpp"
#include "invocation.hpp"
#include "outputs.hpp"
#include "runbench/why.hpp"

namespace runbench::cli {
namespace {

constexpr const char* kWhyUsage = R"(Usage: runbench why TRACE [FLAG...]
       runbench why BASE NEW [FLAG...]
       runbench why AB_DIR [FLAG...]

'why' says where the time of a training step goes, or what made the step of NEW longer than that of
BASE. Each of them may be a PyTorch profiler trace, a folder with the traces of several ranks, or
the result directory of a run with --profile. AB_DIR is the result directory of an 'ab'.
)";

}  // namespace

int why_command(const Tokens& tokens) {
  const Flags flags = report_flags(kDocumentFormats) + help_flag();
  const Arguments arguments = parse_arguments(tokens, flags);
  if (arguments.find("help")) return show_help(kWhyUsage, flags);
  check_reports(arguments);
  const std::vector<Destination> outputs = destinations(arguments);
  for (const Destination& to : outputs) report(WhyResult(), to.format);  // It checks the format.
  return write_reports(why(arguments.paths()), outputs) ? kPassed : kNotPassed;
}

}  // namespace runbench::cli
