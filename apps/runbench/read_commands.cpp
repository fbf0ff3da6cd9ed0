#include <algorithm>
#include <cstdio>

#include "commands.hpp"
#include "console.hpp"
#include "invocation.hpp"
#include "outputs.hpp"
#include "plugin_flags.hpp"
#include "runbench/read.hpp"

namespace runbench::cli {
namespace {

constexpr const char* kParseUsage =
    R"(Usage: runbench parse [--plugin NAME [OPTION...]] PATH... [FLAG...]

'parse' reads existing logs, and reports each as one case. The path '-' is standard input. If PATH
is a result directory, 'parse' computes every figure again from the raw logs.
)";

constexpr const char* kReportUsage = R"(Usage: runbench report DIR [FLAG...]

'report' reports on a result directory, even while runs are still being added to it. DIR may also be
anything else that 'compare' reads.
)";

/// It follows the report, unless that is for a program to read.
void show_explanation(const std::string& text, const Arguments& arguments) {
  const auto is_for_a_program = [](const Destination& destination) {
    return destination.file.empty() && destination.format != "terminal";
  };
  if (std::ranges::none_of(destinations(arguments), is_for_a_program)) return print(text);
  std::fputs(text.c_str(), stderr);
}

int deliver_with_warnings(const Results& results, const Outputs& outputs) {
  outputs.pass_on_warnings(results);
  return outputs.deliver(results);
}

}  // namespace

int parse_command(const Tokens& tokens) {
  const Flags flags = reader_flag() +
                      Flags{{"explain", "", "Also shows which lines gave which figures."}} +
                      output_flags() + help_flag();
  Registry registry;
  const auto [suite, arguments, plugin] = read_plugin_invocation(tokens, flags, registry);
  if (arguments.find("help")) return show_help(kParseUsage, flags, plugin, PluginUse::reading);
  refuse_unused_options(tokens, flags, plugin, PluginUse::reading);
  std::vector<std::filesystem::path> paths(arguments.positional.begin(),
                                           arguments.positional.end());
  paths.insert(paths.end(), arguments.trailing.begin(), arguments.trailing.end());

  const Outputs outputs(arguments, registry);
  if (!arguments.find("explain"))
    return deliver_with_warnings(parse(paths, suite, registry, outputs.kept_series()), outputs);
  const ExplainedResults explained = explain(paths, suite, registry, outputs.kept_series());
  const int code = deliver_with_warnings(explained.results, outputs);
  show_explanation(explained.text, arguments);
  return code;
}

int report_command(const Tokens& tokens) {
  const Flags flags = output_flags() + help_flag();
  const Arguments arguments = parse_arguments(tokens, flags);
  if (arguments.find("help")) return show_help(kReportUsage, flags);
  check_reports(arguments);
  Registry registry;
  const Outputs outputs(arguments, registry);
  const std::string& path = arguments.exactly(1, "one result directory").front();
  return deliver_with_warnings(read_results(path, {}, registry, outputs.kept_series()), outputs);
}

}  // namespace runbench::cli
