#include "console.hpp"
#include "exit_codes.hpp"
#include "outputs.hpp"
#include "plugin_flags.hpp"
#include "runbench/read.hpp"
#include "suite_flags.hpp"
#include "verbs.hpp"

namespace runbench::cli {
namespace {

constexpr const char* kParseUsage =
    R"(Usage: runbench parse [--plugin NAME [OPTION...]] PATH... [FLAG...]

Reads existing logs, a case for each; '-' is standard input. Without --plugin it detects their
format. Given a result directory, it works out every figure again from the raw logs.
)";

constexpr const char* kReportUsage = R"(Usage: runbench report DIR [FLAG...]

Reports on a result directory, even one in use, or on a results JSON file.
)";

}  // namespace

int parse_verb(const Tokens& tokens) {
  const Flags flags =
      Flags{{"plugin", "NAME", "whose parser to use"}} + output_flags() + help_flag();
  Registry registry;
  const auto [suite, arguments, plugin] = read_plugin_invocation(tokens, flags, registry);
  if (arguments.find("help")) {
    print(kParseUsage + describe_flags("Flags", flags) +
          (plugin != nullptr ? describe_flags("Options", flags_of(plugin->description)) : ""));
    return kPassed;
  }
  std::vector<std::filesystem::path> paths(arguments.positional.begin(),
                                           arguments.positional.end());
  paths.insert(paths.end(), arguments.trailing.begin(), arguments.trailing.end());
  Console console;
  const Outputs outputs(arguments, registry);
  return outputs.deliver(parse(paths, suite, registry, console));
}

int report_verb(const Tokens& tokens) {
  const Flags flags = output_flags() + help_flag();
  const Arguments arguments = parse_arguments(tokens, flags);
  if (arguments.find("help")) {
    print(kReportUsage + describe_flags("Flags", flags));
    return kPassed;
  }
  Registry registry;
  const Outputs outputs(arguments, registry);
  return outputs.deliver(read_results(arguments.sole("one result directory")));
}

}  // namespace runbench::cli
