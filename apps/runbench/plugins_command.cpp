#include "commands.hpp"
#include "console.hpp"
#include "formats/json.hpp"
#include "formats/text.hpp"
#include "formats/text_table.hpp"
#include "plugin_flags.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/registry.hpp"

namespace runbench::cli {
namespace {

constexpr const char* kUsage = R"(Usage: runbench plugins [FLAG...]
       runbench plugins new NAME
       runbench plugins check PATH [LOG...]

'plugins' lists the plugins in the directories of RUNBENCH_PLUGIN_PATH, and those that are installed
with runbench. 'new' starts a project for a new plugin, and 'check' tests a plugin.
)";

std::string as_table(const std::vector<PluginInfo>& plugins) {
  std::vector<std::string> names;
  std::vector<std::string> summaries;
  for (const PluginInfo& plugin : plugins) {
    names.push_back(plugin.description.name);
    summaries.push_back(plugin.description.summary);
  }
  formats::TextTable table;
  table.add_column(formats::TextTable::Align::left, names);
  table.add_column(formats::TextTable::Align::left, summaries);
  return table.text() + "\nFor a plugin's options: runbench --plugin NAME --help\n";
}

std::string as_json(const std::vector<PluginInfo>& plugins) {
  Value::List entries;
  for (const PluginInfo& plugin : plugins) {
    Value& entry = entries.emplace_back(detail::encode(plugin.description));
    entry.set("file", plugin.file.string());
    entry.set("launcher", plugin.launcher);
    entry.set("parser", plugin.parser);
    entry.set("formats", detail::encode(plugin.formats));
  }
  return formats::to_json(Value::Map{{"format", 1}, {"plugins", entries}});
}

}  // namespace

int plugins_command(const Tokens& tokens) {
  const std::string action = tokens.empty() ? "" : tokens.front();
  if (action == "new") return new_plugin_command({tokens.begin() + 1, tokens.end()});
  if (action == "check") return check_plugin_command({tokens.begin() + 1, tokens.end()});

  const Flags flags = Flags{{"format", "NAME",
                             "Sets the format of the list. The choices are terminal, json. The "
                             "JSON also describes each plugin."}} +
                      help_flag();
  const Arguments arguments = parse_arguments(tokens, flags);
  if (arguments.find("help")) return show_help(kUsage, flags);
  if (!arguments.positional.empty()) {
    const std::string& word = arguments.positional.front();
    const auto guess = formats::closest(word, {"new", "check"});
    throw Error("unexpected argument '" + word + "'",
                guess ? "did you mean '" + *guess + "'?"
                      : "for a plugin's options: runbench --plugin NAME --help");
  }
  arguments.exactly(0, "no argument");
  const std::string format = arguments.find("format").value_or("terminal");
  if (format != "terminal" && format != "json") {
    throw Error("the list of plugins has no format '" + format + "'",
                formats::suggest(format, {"terminal", "json"}));
  }
  const Registry::Listing listing = Registry().list();
  for (const Error& problem : listing.problems) Console().warning(problem.what());
  print(format == "json" ? as_json(listing.plugins) : as_table(listing.plugins));
  return kPassed;
}

}  // namespace runbench::cli
