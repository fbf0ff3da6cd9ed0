// The commands that read results and start no job.
#include <algorithm>
#include <cstdio>

#include "commands.hpp"
#include "console.hpp"
#include "formats/credentials.hpp"
#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "invocation.hpp"
#include "outputs.hpp"
#include "runbench/compare.hpp"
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

/// Prints the text after the report, or to standard error if a program reads that report.
void show_explanation(const std::string& text, const Arguments& arguments) {
  const auto is_for_a_program = [](const Destination& destination) {
    return destination.file.empty() && destination.format != "terminal";
  };
  if (std::ranges::none_of(destinations(arguments), is_for_a_program)) return print(text);
  std::fputs(text.c_str(), stderr);
}

constexpr const char* kCompareUsage =
    R"(Usage: runbench compare [--plugin NAME [OPTION...]] BASE NEW [FLAG...]
       runbench compare --history FILE NEW [FLAG...]

'compare' says whether NEW is worse than BASE. Each of them may be a result directory, a JSON file
of results, a baseline, a log, or a file in a plugin's format. With --history and no BASE, it
judges NEW against the accepted level of that history, and changes nothing.
)";

constexpr const char* kBaselineUsage = R"(Usage: runbench baseline PATH [-o FILE] [FLAG...]

'baseline' writes a file that is small enough to review in git, for later comparisons. PATH may be
anything that 'compare' reads.
)";

/// Returns the flags of a comparison that another command needs to ask the same question again.
Flags flags_carried_to(const std::string& command, const Invocation& call, bool is_stored) {
  Flags judging = suite_flags(SuiteCommand::compare);
  if (command == "run") return judging;
  if (command == "ab" || command == "bisect")
    return without(judging, {"subset", "ignore", "history"});
  if (command == "compare") return reader_flag() + call.plugin_flags() + judging;
  const bool reads_log = command == "parse" || (command == "baseline" && !is_stored);
  return reads_log ? reader_flag() + call.plugin_flags(PluginUse::reading) : Flags();
}

/// The library knows neither which files the two sides were read from, nor the flags as typed.
void complete_command(NextStep& next, const Invocation& call, bool is_stored) {
  const Arguments& typed = call.typed;
  Tokens& words = next.argv;
  for (std::string& word : words)
    word = word == "BASE"  ? typed.positional.front()
           : word == "NEW" ? typed.positional.back()
                           : word;
  const Flags carried = flags_carried_to(words.at(1), call, is_stored);
  for (const Arguments::Given& given : typed.flags) {
    const auto flag = std::ranges::find(carried, given.flag, &Flag::name);
    if (flag == carried.end()) continue;
    words.push_back("--" + given.flag);
    if (!flag->value.empty())
      words.push_back(formats::is_credential(words.back(), given.value)
                          ? std::string(formats::kHidden)
                          : given.value);
  }
  Tokens quoted;
  for (std::string& word : words) {
    word = formats::without_credentials(word);
    quoted.push_back(formats::shell_quote(word));
  }
  next.command = formats::join(quoted, " ");
}

}  // namespace

int parse_command(const Tokens& tokens) {
  const Flags flags = reader_flag() +
                      Flags{{"explain", "", "Also shows which lines gave which figures."}} +
                      output_flags() + help_flag();
  Registry registry;
  const Invocation call = read_plugin_invocation(tokens, flags, registry);
  const Arguments& arguments = call.arguments;
  if (arguments.find("help"))
    return show_help(kParseUsage, flags, call.plugin_flags(PluginUse::reading));
  call.refuse_unused_options(PluginUse::reading);
  const std::vector<std::filesystem::path> paths = arguments.paths();

  const Outputs outputs(arguments, registry);
  if (!arguments.find("explain"))
    return outputs.deliver_with_warnings(parse(paths, call.suite, registry, outputs.kept_series()));
  const ExplainedResults explained = explain(paths, call.suite, registry, outputs.kept_series());
  const int code = outputs.deliver_with_warnings(explained.results);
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
  return outputs.deliver_with_warnings(read_results(path, {}, registry, outputs.kept_series()));
}

int compare_command(const Tokens& tokens) {
  const Flags flags = reader_flag() + suite_flags(SuiteCommand::compare) +
                      Flags{{"out", "DIR",
                             "Writes the plugin's own comparison files into this directory. The "
                             "default is NEW, if that is a result directory."}} +
                      output_flags() + help_flag();
  Registry registry;
  const Invocation call = read_plugin_invocation(tokens, flags, registry);
  const Arguments& arguments = call.arguments;
  if (arguments.find("help"))
    return show_help(kCompareUsage, flags, call.plugin_flags(PluginUse::reading_and_comparing));
  call.refuse_unused_options(PluginUse::reading_and_comparing);
  const bool is_against_history = arguments.find("history") && arguments.positional.size() == 1;
  const Tokens& sides = arguments.exactly(is_against_history ? 1 : 2, "BASE and NEW");
  const Outputs outputs(arguments, registry);

  std::vector<Results> read;
  for (const std::string& side : sides)
    read.push_back(read_results(side, call.suite, registry, outputs.kept_series()));
  if (std::ranges::all_of(read, was_stored)) call.refuse_unused_options(PluginUse::comparing);
  Comparison comparison =
      is_against_history ? compare_with_history(std::move(read[0]), call.suite, registry)
                         : compare(std::move(read[0]), std::move(read[1]), call.suite, registry);
  const auto default_out = comparison_files_directory(comparison, registry);
  if (!default_out)
    arguments.refuse({{"out"}}, "the plugin writes no file for a comparison; -o saves the report");
  if (comparison.next) complete_command(*comparison.next, call, was_stored(*comparison.candidate));
  const int code = outputs.deliver(comparison);
  Console console;
  write_comparison_files(comparison, arguments.find("out").value_or(default_out.value_or("")),
                         registry, console);
  return code;
}

int baseline_command(const Tokens& tokens) {
  const Flags flags = reader_flag() +
                      Flags{{"output", "FILE",
                             "Writes the baseline to this file instead of standard output.", 'o'}} +
                      help_flag();
  Registry registry;
  const Invocation call = read_plugin_invocation(tokens, flags, registry);
  if (call.arguments.find("help"))
    return show_help(kBaselineUsage, flags, call.plugin_flags(PluginUse::reading));
  call.refuse_unused_options(PluginUse::reading);
  const Results results =
      read_results(call.arguments.exactly(1, "one result directory").front(), call.suite, registry);
  if (was_stored(results)) call.refuse_unused_options(PluginUse::none);
  std::string text = baseline(results, registry);
  if (!destinations(call.arguments).front().write([&] { return text; })) return kNotPassed;
  if (!results.ok())
    Console().warning(
        "not every case passed: failed ones are recorded as known failures, and those that never "
        "ran are left out");
  return kPassed;
}

}  // namespace runbench::cli
