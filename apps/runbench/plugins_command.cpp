#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <map>

#include "commands.hpp"
#include "console.hpp"
#include "formats/files.hpp"
#include "formats/json.hpp"
#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "invocation.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin_rules.hpp"
#include "runbench/registry.hpp"

namespace runbench::cli {
namespace fs = std::filesystem;
namespace {

constexpr const char* kNewPluginUsage = R"(Usage: runbench plugins new NAME [FLAG...]

'plugins new' writes a small CMake project with tests. Its plugin has a launcher, a parser and a
reporter. With --parser-only it only reads logs, and the 'command' plugin launches the job.
)";

constexpr const char* kCheckPluginUsage =
    R"(Usage: runbench plugins check PATH [LOG...] [OPTION...] [-- ARGUMENT...]

'plugins check' tests a plugin, given by path or by name, against the plugin contract. The parser
reads the logs, and the launcher plans with the options. No job is started. The exit code is 3 if a
rule is broken.
)";

/// The plugin's name in the templates, which are docs/examples/plugin and docs/examples/parser.
constexpr std::string_view kTemplateName = "mytrainer";

struct TemplateFile {
  const char* name;
  const char* whole_plugin;
  const char* parser_only;
};

constexpr std::array kTemplateFiles{
    TemplateFile{
        "CMakeLists.txt",
#include "plugin/CMakeLists.txt.inc"
        ,
#include "parser/CMakeLists.txt.inc"
    },
    TemplateFile{
        "README.md",
#include "plugin/README.md.inc"
        ,
#include "parser/README.md.inc"
    },
    TemplateFile{
        "plugin.cpp",
#include "plugin/plugin.cpp.inc"
        ,
#include "parser/plugin.cpp.inc"
    },
    TemplateFile{
        "sample.log",
#include "plugin/sample.log.inc"
        ,
#include "parser/sample.log.inc"
    },
};

void check_new_name(const std::string& name) {
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyz0123456789-_";
  constexpr std::size_t kLetters = 26;
  constexpr std::size_t kLongest = 64;
  if (name.empty() || name.size() > kLongest || kAllowed.find(name.front()) >= kLetters ||
      name.find_first_not_of(kAllowed) != std::string::npos) {
    throw Error(fmt::format("'{}' cannot name a plugin", name),
                fmt::format("use up to {} lower-case letters, digits, '-' and '_', with a letter "
                            "first; --out chooses the directory",
                            kLongest));
  }
  for (const PluginInfo& plugin : Registry().list().plugins) {
    if (plugin.description.name == name)
      Console().warning(fmt::format("{} already has that name", plugin.file.string()));
  }
}

std::string first_steps(const fs::path& directory) {
  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  return fmt::format(R"(Wrote {0}. To build and test it:
  cd {0}
  cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH={1}
  cmake --build build && ctest --test-dir build
)",
                     formats::shell_quote(directory.string()),
                     formats::shell_quote(prefix.string()));
}

/// Returns the logs that were named, or else the one that `plugins new` put above the build
/// directory.
std::vector<fs::path> sample_logs(const Arguments& arguments, const PluginInfo& plugin) {
  const fs::path own = plugin.file.parent_path().parent_path() / "sample.log";
  if (!arguments.positional.empty() || !fs::is_regular_file(own))
    return {arguments.positional.begin(), arguments.positional.end()};
  Console().note("the sample log is " + own.string());
  return {own};
}

/// Prints and returns the outcome. The name comes first, so the output says where a plugin crashed.
std::string try_rule(const PluginRule& rule) {
  print(fmt::format("  {:<48}", rule.name));
  std::vector<std::string> details;
  std::string outcome = "ok";
  try {
    if (const std::optional<std::string> reason = rule.check()) {
      outcome = "not tried";
      details = {*reason};
    }
  } catch (const Error& error) {
    outcome = "BROKEN";
    const std::string where = error.where().text();
    details = {(where.empty() ? "" : where + ": ") + error.what()};
    if (!error.hint().empty()) details.push_back("hint: " + error.hint());
  }
  print(outcome + '\n');
  for (const std::string& text : details) print("    " + formats::printable(text) + '\n');
  return outcome;
}

constexpr const char* kPluginsUsage = R"(Usage: runbench plugins [FLAG...]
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

int new_plugin_command(const Tokens& tokens) {
  const Flags flags =
      Flags{{"out", "DIR", "Writes the project into this directory. The default is NAME."},
            {"parser-only", "", "Writes a plugin that has only a log parser."}} +
      help_flag();
  const Arguments arguments = parse_arguments(tokens, flags);
  if (arguments.find("help")) return show_help(kNewPluginUsage, flags);
  const std::string& name = arguments.exactly(1, "the plugin's name").front();
  check_new_name(name);

  const fs::path directory = arguments.find("out").value_or(name);
  for (const TemplateFile& file : kTemplateFiles) {
    if (!fs::exists(fs::symlink_status(directory / file.name))) continue;
    throw Error(fmt::format("'{}' already exists", (directory / file.name).string()),
                "choose another directory with --out");
  }
  formats::make_directories(directory);
  for (const TemplateFile& file : kTemplateFiles) {
    const char* text = arguments.find("parser-only") ? file.parser_only : file.whole_plugin;
    formats::write_new(directory / file.name, formats::replaced(text, kTemplateName, name));
  }
  print(first_steps(directory));
  return kPassed;
}

int check_plugin_command(const Tokens& tokens) {
  if (tokens.empty() || tokens.front().starts_with('-')) {
    if (skim_arguments(tokens, help_flag()).find("help"))
      return show_help(kCheckPluginUsage, help_flag());
    throw Error("expected a plugin's path first", "as in: runbench plugins check build/NAME.so");
  }
  Tokens named = tokens;
  if (named.front().ends_with(".so")) named.front() = fs::absolute(named.front());
  Registry registry;
  // The plugin is loaded here, so that an error does not name a flag that was never typed.
  registry.load(named.front());
  named.insert(named.begin(), "--plugin");
  const Invocation call =
      read_plugin_invocation(named, Flags{{"plugin", "NAME"}} + help_flag(), registry);
  if (call.arguments.find("help"))
    return show_help(kCheckPluginUsage, help_flag(), call.plugin_flags());

  const std::vector<PluginRule> rules =
      plugin_rules(call.suite, sample_logs(call.arguments, *call.plugin), registry);
  print(fmt::format("{} ({})\n", call.plugin->description.name, call.plugin->file.string()));
  std::map<std::string, int> counts;
  for (const PluginRule& rule : rules) ++counts[try_rule(rule)];
  print(fmt::format("{} ok, {} broken, {} not tried\n", counts["ok"], counts["BROKEN"],
                    counts["not tried"]));
  return counts["BROKEN"] == 0 ? kPassed : kNotPassed;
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
  if (arguments.find("help")) return show_help(kPluginsUsage, flags);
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
