#include <algorithm>

#include "commands.hpp"
#include "console.hpp"
#include "formats/credentials.hpp"
#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "invocation.hpp"
#include "outputs.hpp"
#include "plugin_flags.hpp"
#include "runbench/compare.hpp"
#include "runbench/read.hpp"

namespace runbench::cli {
namespace {

constexpr const char* kCompareUsage =
    R"(Usage: runbench compare [--plugin NAME [OPTION...]] BASE NEW [FLAG...]

'compare' says whether NEW is worse than BASE. Each of them may be a result directory, a JSON file
of results, a baseline, a log, or a file in a plugin's format.
)";

constexpr const char* kBaselineUsage = R"(Usage: runbench baseline PATH [-o FILE] [FLAG...]

'baseline' writes a file that is small enough to review in git, for later comparisons. PATH may be
anything that 'compare' reads.
)";

/// The flags of a comparison that a command needs to ask the same question again.
Flags flags_carried_to(const std::string& command, const Description& plugin, bool is_stored) {
  Flags judging = suite_flags(SuiteCommand::compare);
  if (command == "run") return judging;
  if (command == "ab" || command == "bisect")
    return without(judging, {"subset", "ignore", "history"});
  if (command == "compare") return reader_flag() + flags_of(plugin) + judging;
  const bool reads_log = command == "parse" || (command == "baseline" && !is_stored);
  return reads_log ? reader_flag() + flags_of(plugin, PluginUse::reading) : Flags();
}

/// The library knows neither which files the two sides were read from, nor the flags as typed.
void complete_command(NextStep& next, const Arguments& typed, const Description& plugin,
                      bool is_stored) {
  Tokens& words = next.argv;
  for (std::string& word : words)
    word = word == "BASE" ? typed.positional[0] : word == "NEW" ? typed.positional[1] : word;
  const Flags carried = flags_carried_to(words.at(1), plugin, is_stored);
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

int compare_command(const Tokens& tokens) {
  const Flags flags = reader_flag() + suite_flags(SuiteCommand::compare) +
                      Flags{{"out", "DIR",
                             "Writes the plugin's own comparison files into this directory. The "
                             "default is NEW, if that is a result directory."}} +
                      output_flags() + help_flag();
  Registry registry;
  const auto [suite, arguments, plugin] = read_plugin_invocation(tokens, flags, registry);
  if (arguments.find("help"))
    return show_help(kCompareUsage, flags, plugin, PluginUse::reading_and_comparing);
  refuse_unused_options(tokens, flags, plugin, PluginUse::reading_and_comparing);
  const Tokens& sides = arguments.exactly(2, "BASE and NEW");
  const Outputs outputs(arguments, registry);

  Results base = read_results(sides[0], suite, registry, outputs.kept_series());
  Results candidate = read_results(sides[1], suite, registry, outputs.kept_series());
  if (was_stored(base) && was_stored(candidate))
    refuse_unused_options(tokens, flags, plugin, PluginUse::comparing);
  Comparison comparison = compare(std::move(base), std::move(candidate), suite, registry);
  const auto default_out = comparison_files_directory(comparison, registry);
  if (!default_out)
    arguments.refuse({{"out"}}, "the plugin writes no file for a comparison; -o saves the report");
  if (comparison.next) {
    const Description description = plugin != nullptr ? plugin->description : Description();
    const Arguments typed = parse_arguments(tokens, reader_flag() + flags_of(description) + flags);
    complete_command(*comparison.next, typed, description, was_stored(*comparison.candidate));
  }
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
  const auto [suite, arguments, plugin] = read_plugin_invocation(tokens, flags, registry);
  if (arguments.find("help")) return show_help(kBaselineUsage, flags, plugin, PluginUse::reading);
  refuse_unused_options(tokens, flags, plugin, PluginUse::reading);
  const Results results =
      read_results(arguments.exactly(1, "one result directory").front(), suite, registry);
  if (was_stored(results)) refuse_options_for_stored(tokens, flags, plugin);
  if (!destinations(arguments).front().write(baseline(results, registry))) return kNotPassed;
  if (!results.ok())
    Console().warning(
        "not every case passed: failed ones are recorded as known failures, and those that never "
        "ran are left out");
  return kPassed;
}

}  // namespace runbench::cli
