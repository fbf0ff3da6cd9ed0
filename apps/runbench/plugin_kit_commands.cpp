// `plugins new` and `plugins check`, the commands for a plugin's author.
#include <fmt/format.h>

#include <array>
#include <filesystem>

#include "commands.hpp"
#include "console.hpp"
#include "formats/files.hpp"
#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "invocation.hpp"
#include "plugin_flags.hpp"
#include "runbench/plugin_rules.hpp"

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

struct RuleCounts {
  std::size_t passed = 0;
  std::size_t broken = 0;
  std::size_t untried = 0;
};

/// The name is printed first, so that if the plugin crashes, the output says where.
void try_rule(const PluginRule& rule, RuleCounts& counts) {
  const auto detail = [](const std::string& text) {
    if (!text.empty()) print("    " + formats::printable(text) + '\n');
  };
  print(fmt::format("  {:<48}", rule.name));
  try {
    const std::optional<std::string> reason = rule.check();
    ++(reason ? counts.untried : counts.passed);
    print(reason ? "not tried\n" : "ok\n");
    detail(reason.value_or(""));
  } catch (const Error& error) {
    ++counts.broken;
    print("BROKEN\n");
    const std::string where = error.where().text();
    detail(where.empty() ? error.what() : where + ": " + error.what());
    detail(error.hint().empty() ? "" : "hint: " + error.hint());
  }
}

}  // namespace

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
  const auto [suite, arguments, plugin] =
      read_plugin_invocation(named, Flags{{"plugin", "NAME"}} + help_flag(), registry);
  if (arguments.find("help")) return show_help(kCheckPluginUsage, help_flag(), plugin);

  const std::vector<PluginRule> rules =
      plugin_rules(suite, sample_logs(arguments, *plugin), registry);
  print(fmt::format("{} ({})\n", plugin->description.name, plugin->file.string()));
  RuleCounts counts;
  for (const PluginRule& rule : rules) try_rule(rule, counts);
  print(fmt::format("{} ok, {} broken, {} not tried\n", counts.passed, counts.broken,
                    counts.untried));
  return counts.broken == 0 ? kPassed : kNotPassed;
}

}  // namespace runbench::cli
