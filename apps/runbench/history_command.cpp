#include <fmt/format.h>

#include <algorithm>

#include "commands.hpp"
#include "console.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "invocation.hpp"
#include "outputs.hpp"
#include "runbench/history.hpp"
#include "runbench/read.hpp"

namespace runbench::cli {
namespace {

constexpr const char* kHistoryUsage = R"(Usage: runbench history add DIR... --db FILE [FLAG...]
       runbench history show --db FILE [FLAG...]
       runbench history accept --db FILE [FLAG...]

'add' stores results in an SQLite file. DIR may be anything that 'compare' reads. 'show' prints the
trend of each case, the points at which it changed, and their commits. 'accept' makes the newest
level of each regressed case the one that later nights are judged against.
)";

Flags database_flag() {
  return {{"db", "FILE", "Names the history's file. Keep one file for each suite."}};
}

Flags history_add_flags() {
  return Flags{
             {"commit", "ID",
              "Names the commit that was measured. The default is the one that the run recorded."},
             {"time", "TIME",
              "Dates the entry, as in 2026-03-01T02:00Z. The default is the start of the run, or "
              "else now."}} +
         reader_flag();
}

Flags history_show_flags() {
  return Flags{{"last", "N", "Shows only the newest N entries."},
               {"only", "NAME=A,B",
                "Shows only the cases that have one of these values. You can repeat this flag."},
               {"margin", "[METRIC=]2%",
                "Reports only changes that are larger than this. METRIC=off hides a metric."}} +
         report_flags(kDocumentFormats);
}

Flags history_accept_flags() {
  return {{"only", "NAME=A,B",
           "Accepts only the cases that have one of these values, even if they are still unsure. "
           "You can repeat this flag."},
          {"margin", "[METRIC=]2%",
           "Judges the newest entry by this margin instead of the one that it recorded."}};
}

int show_history_help() {
  return show_help(kHistoryUsage, database_flag() + help_flag() +
                                      in_section("Flags for 'add'", history_add_flags()) +
                                      in_section("Flags for 'show'", history_show_flags()) +
                                      in_section("Flags for 'accept'", history_accept_flags()));
}

std::string database_of(const Arguments& arguments) {
  std::string file = arguments.find("db").value_or("");
  if (file.empty()) throw Error("no history is named", "add --db FILE");
  return file;
}

void refuse_paths(const Arguments& arguments) {
  if (!arguments.positional.empty())
    throw Error("unexpected argument '" + arguments.positional.front() + "'",
                "name the history with --db FILE");
  arguments.exactly(0, "no argument");
}

const char* words_for(HistoryAddition addition) {
  if (addition == HistoryAddition::unchanged) return "is already in";
  return addition == HistoryAddition::added ? "was added to" : "was updated in";
}

int history_add(const Tokens& tokens) {
  Registry registry;
  const Flags flags = database_flag() + history_add_flags() + help_flag();
  const Invocation call = read_plugin_invocation(tokens, flags, registry);
  const Arguments& arguments = call.arguments;
  if (arguments.find("help")) return show_history_help();
  call.refuse_unused_options(PluginUse::reading);
  const std::string file = database_of(arguments);
  const HistoryStamp stamp{arguments.find("time").value_or(""),
                           arguments.find("commit").value_or("")};
  const std::vector<std::filesystem::path> paths = arguments.paths();
  if (paths.empty()) throw Error("there is nothing to add", "name a result directory");
  if (std::ranges::all_of(paths, is_result_directory)) call.refuse_unused_options(PluginUse::none);
  const std::vector<HistoryAddition> additions =
      add_to_history(file, paths, call.suite, registry, stamp);
  for (std::size_t i = 0; i < paths.size(); ++i)
    Console().note(fmt::format("{} {} {}", paths[i].string(), words_for(additions[i]), file));
  return kPassed;
}

int history_show(const Tokens& tokens) {
  const Arguments arguments =
      parse_arguments(tokens, database_flag() + history_show_flags() + help_flag());
  if (arguments.find("help")) return show_history_help();
  refuse_paths(arguments);
  const std::string file = database_of(arguments);
  const std::optional<std::string> last = arguments.find("last");
  check_reports(arguments);
  const History history =
      read_history(file, Suite(overrides_from(arguments, {})),
                   last ? formats::count_of(Value(*last).at({"--last"}), 1) : 0);
  return write_reports(history, destinations(arguments)) ? kPassed : kNotPassed;
}

int history_accept(const Tokens& tokens) {
  const Arguments arguments =
      parse_arguments(tokens, database_flag() + history_accept_flags() + help_flag());
  if (arguments.find("help")) return show_history_help();
  refuse_paths(arguments);
  const std::vector<AcceptedLevel> accepted =
      accept_regressions(database_of(arguments), Suite(overrides_from(arguments, {})));
  for (const auto& [id, metric, change] : accepted) {
    const std::string size = change.first_difference || !change.change
                                 ? "its new values"
                                 : fmt::format("{:+.3g}%", 100 * *change.change);
    Console().note(fmt::format("accepted {} of {}: {}", metric, id, size));
  }
  if (accepted.empty()) {
    Console().note(
        "nothing was accepted, because no case is worse in the newest entry; --only also accepts a "
        "case that is unsure");
  }
  return kPassed;
}

}  // namespace

int history_command(const Tokens& tokens) {
  const std::string action = tokens.empty() ? "" : tokens.front();
  if (action == "add") return history_add({tokens.begin() + 1, tokens.end()});
  if (action == "show") return history_show({tokens.begin() + 1, tokens.end()});
  if (action == "accept") return history_accept({tokens.begin() + 1, tokens.end()});
  if (action == "--help" || action == "-h") return show_history_help();
  throw Error("'history' is followed by 'accept', 'add' or 'show'",
              "'runbench history --help' says more");
}

}  // namespace runbench::cli
