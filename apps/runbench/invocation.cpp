#include "invocation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>

#include "commands.hpp"
#include "console.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "formats/unicode.hpp"
#include "formats/yaml.hpp"
#include "outputs.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::cli {
namespace {

std::string flag_name(const Option& option) { return formats::replaced(option.name, "_", "-"); }

/// An axis takes a value even if it is a boolean, so that it can be swept.
bool is_switch(const Option& option) { return option.type == OptionType::boolean && !option.axis; }

std::string value_name(const Option& option) {
  constexpr std::array kNames{"TEXT", "N", "X", "on|off", "PATH", "A,B", "WORDS", "NAME=VALUE"};
  if (is_switch(option)) return "";
  return (option.choices.empty() ? kNames.at(static_cast<std::size_t>(option.type)) : "NAME") +
         std::string(option.axis ? ",.." : "");
}

/// Bash completion reads the sentence about the choices.
std::string help_of(const Option& option) {
  std::string help = option.help;
  if (!help.empty() && !help.ends_with('.')) help += '.';
  if (!option.choices.empty())
    help += " The choices are " + formats::join(option.choices, ", ") + '.';
  std::vector<std::string> defaults;
  for (const Value& value : formats::as_list(option.default_value)) {
    if (value.is_scalar()) defaults.push_back(value.text());
  }
  if (!defaults.empty()) help += " The default is " + formats::join(defaults, ",") + '.';
  if (option.required) help += " This option is required.";
  std::vector<std::string> variables = option.other_variables;
  if (!option.variable.empty()) variables.insert(variables.begin(), option.variable);
  if (!variables.empty()) help += " You can also set $" + formats::join(variables, " or $") + '.';
  return help;
}

bool has_effect(const Option& option, const Description& plugin, PluginUse use) {
  if (use == PluginUse::none) return false;
  if (use == PluginUse::all || !plugin.option_uses) return true;
  const OptionUses& uses = *plugin.option_uses;
  const auto is_in = [&](const Tokens& all) { return std::ranges::count(all, option.name) > 0; };
  return (use != PluginUse::comparing && is_in(uses.reading)) ||
         (use != PluginUse::reading && (is_in(uses.comparing) || is_in(uses.only_comparing)));
}

Flags flags_of(const Description& plugin, PluginUse use) {
  Flags flags;
  for (const Option& option : plugin.options) {
    if (!has_effect(option, plugin, use)) continue;
    flags.push_back({flag_name(option), value_name(option), help_of(option)});
    if (is_switch(option))
      flags.push_back({"no-" + flag_name(option), "", "Turns --" + flag_name(option) + " off."});
    if (!option.alias.empty())
      flags.push_back(
          {option.alias, value_name(option), "Does the same as --" + flag_name(option) + '.'});
  }
  return in_section(
      "Options of the plugin (in a suite, they go under 'options:', with '_' for '-')", flags);
}

std::map<int, const Option*> positional_options(const Description& plugin) {
  std::map<int, const Option*> options;
  for (const Option& option : plugin.options) {
    if (option.position > 0) options.emplace(option.position, &option);
  }
  return options;
}

/// Returns whether the flag was the option's.
bool take_option(const Option& option, const Arguments::Given& given, Value& options) {
  const Location where{"--" + given.flag};
  const bool is_negated = is_switch(option) && given.flag == "no-" + flag_name(option);
  if (!is_negated && given.flag != flag_name(option) && given.flag != option.alias) return false;
  if (option.type == OptionType::map) {
    auto [key, value] = split_assignment(given);
    options.edit(option.name).set(key, Value(std::move(value)).at(where));
  } else {
    options.set(option.name,
                (is_switch(option) ? Value(!is_negated) : Value(given.value)).at(where));
  }
  return true;
}

/// Adds the positional arguments to `options`, each as the option of that position.
void add_positional(const Description& plugin, const Tokens& positional, Value& options) {
  const auto takers = positional_options(plugin);
  auto next = takers.begin();
  for (auto word = positional.begin(); word != positional.end(); ++word, ++next) {
    if (next == takers.end()) {
      throw Error(fmt::format("{} did not expect the argument '{}'", plugin.name, *word),
                  "the trainer's arguments go after --, and a suite file needs no --plugin");
    }
    const Option& option = *next->second;
    const Location where{fmt::format("argument {}", next->first)};
    if (options.find(option.name) != nullptr)
      throw Error(where, fmt::format("--{} gives this too", flag_name(option)), "keep one of them");
    if (option.type == OptionType::list && std::next(next) == takers.end()) {
      return options.set(option.name, Value(Value::List(word, positional.end())).at(where));
    }
    if (!word->empty())
      options.set(option.name, Value(*word).at(where));  // As in a script's ${1:-}.
  }
}

std::string describe_metrics(const Description& plugin) {
  std::array<std::vector<std::string>, 3> columns;
  for (const Metric& metric : plugin.metrics) {
    columns[0].push_back(metric.name);
    columns[1].push_back(metric.unit);
    columns[2].push_back(detail::name_of(metric.summary) + (metric.required ? ", required" : ""));
  }
  formats::TextTable table;
  for (auto& cells : columns) table.add_column(formats::TextTable::Align::left, std::move(cells));
  return plugin.metrics.empty() ? "" : "\nMetrics:\n" + table.text("  ");
}

constexpr std::size_t kAllPositional = SIZE_MAX;

/// The plugin of a command line that has a program after `--`, and names no suite and no plugin.
constexpr const char* kDefaultPlugin = "command";

bool is_named_like_a_suite(const std::string& word) {
  return word.ends_with(".yaml") || word.ends_with(".yml") || word.ends_with(".json");
}

std::string suite_file_among(const Tokens& positional) {
  const auto named_like_one = std::ranges::find_if(positional, is_named_like_a_suite);
  return named_like_one != positional.end() ? *named_like_one : positional.front();
}

/// A suite may have any name if the command could not take the word as one of its own arguments.
bool names_a_suite(const Tokens& positional, std::size_t own_arguments) {
  if (positional.empty()) return false;
  const std::string file = suite_file_among(positional);
  std::error_code ignored;
  const bool is_file =
      std::filesystem::exists(file, ignored) && !std::filesystem::is_directory(file, ignored);
  return positional.size() > own_arguments ? is_file || is_named_like_a_suite(file)
                                           : is_file && is_named_like_a_suite(file);
}

Invocation read_flags(Suite suite, const Tokens& tokens, const Flags& flags, Registry& registry,
                      std::size_t kept_positional) {
  Invocation call{std::move(suite)};
  if (const Value& name = call.suite.document()["plugin"]; !name.is_null()) {
    call.plugin = &registry.load(name);
    call.description = call.plugin->description;
  }
  // A plugin cannot replace these two flags, since they were needed to find the plugin.
  const Flags reserved{{"plugin", "NAME"}, {"help", "", "", 'h'}};
  call.arguments = call.typed = parse_arguments(tokens, reserved + call.plugin_flags() + flags);

  Value options = Value::Map();
  std::erase_if(call.arguments.flags, [&](const Arguments::Given& given) {
    const auto takes = [&](const Option& option) { return take_option(option, given, options); };
    return std::ranges::any_of(call.description.options, takes);
  });
  Tokens& positional = call.arguments.positional;
  const auto kept = positional.end() - std::min(kept_positional, positional.size());
  add_positional(call.description, {positional.begin(), kept}, options);
  positional.erase(positional.begin(), kept);
  call.suite.override_with(Value::Map{{"options", options}});
  call.suite.override_with(overrides_from(call.arguments, call.description));
  check_reports(call.arguments, call.suite);
  return call;
}

Suite suite_of_plugin(const std::optional<std::string>& name) {
  return name ? Suite(Value::Map{{"plugin", Value(*name).at({"--plugin"})}}) : Suite();
}

}  // namespace

Flags reader_flag() {
  return {{"plugin", "NAME",
           "Reads logs and files with this plugin instead of detecting their format."}};
}

Flags Invocation::plugin_flags(PluginUse use) const { return flags_of(description, use); }

int show_help(const std::string& usage, const Flags& flags, const Flags& plugin_flags) {
  print(usage + describe_flags(flags) + describe_flags(plugin_flags));
  return kPassed;
}

std::string describe_plugin(const PluginInfo& plugin) {
  const Description& description = plugin.description;
  std::string usage =
      fmt::format("Usage: runbench [run|plan] --plugin {} [FLAG...]", description.name);
  for (const auto& [position, option] : positional_options(description))
    usage += fmt::format(" [{}]", flag_name(*option));
  if (std::ranges::any_of(description.options, &Option::trailing)) usage += " [-- ARGUMENT...]";
  std::string out = fmt::format("{}: {}\n\n{}\n", description.name, description.summary, usage);
  out += describe_flags(flags_of(description, PluginUse::all)) + describe_metrics(description);
  if (!description.trainers.empty())
    out += formats::wrapped("Trainers for --parser: " + formats::join(description.trainers, ", "),
                            100, "  ")
               .insert(0, "\n") +
           '\n';
  if (plugin.formats.empty()) return out;
  return out + fmt::format("\nReport formats: {}\n", formats::join(plugin.formats, ", "));
}

Value overrides_from(const Arguments& arguments, const Description& plugin) {
  Value overrides = Value::Map();
  for (const auto& [flag, text] : arguments.flags) add_suite_flag(overrides, flag, text, plugin);
  if (!arguments.trailing.empty())
    overrides.set("arguments", formats::typed_scalars(arguments.trailing, {"after --"}));
  return overrides;
}

Invocation read_invocation(const Tokens& tokens, const Flags& flags, Registry& registry,
                           std::size_t own_arguments) {
  const Arguments skimmed = skim_arguments(tokens, flags);
  std::optional<std::string> plugin = skimmed.find("plugin");
  if (!plugin && !skimmed.trailing.empty()) {
    const Flags all = flags_of(registry.load(kDefaultPlugin).description, PluginUse::all) + flags;
    if (!names_a_suite(skim_arguments(tokens, all).positional, own_arguments))
      plugin = kDefaultPlugin;
  }
  if (plugin || skimmed.positional.empty())
    return read_flags(suite_of_plugin(plugin), tokens, flags, registry, own_arguments);

  const std::string file = suite_file_among(skimmed.positional);
  if (std::error_code ignored; skimmed.positional.size() <= own_arguments &&
                               !is_named_like_a_suite(file) &&
                               !std::filesystem::exists(file, ignored)) {
    throw Error("there is nothing to run, because '" + file + "' is no suite file",
                "give a program after --, as in 'runbench ab main -- python train.py'");
  }
  Invocation invocation = read_flags(Suite::load(file), tokens, flags, registry, kAllPositional);
  Tokens& others = invocation.arguments.positional;
  std::erase(others, file);
  if (others.size() > own_arguments) {
    throw Error("unexpected argument '" + others[own_arguments] + "'",
                "name one suite file; the trainer's arguments go after --");
  }
  return invocation;
}

Invocation read_plugin_invocation(const Tokens& tokens, const Flags& flags, Registry& registry) {
  std::optional<std::string> plugin = skim_arguments(tokens, flags).find("plugin");
  // These options of the default plugin say how to read a log, so they need no --plugin.
  const Flags implying{
      {"parser", "NAME"}, {"field", "PAIR"}, {"metric", "PAIR"}, {"done-pattern", "TEXT"}};
  const Arguments skimmed = skim_arguments(tokens, flags + implying);
  const auto is_given = [&](const Flag& flag) { return skimmed.find(flag.name).has_value(); };
  if (!plugin && std::ranges::any_of(implying, is_given)) plugin = kDefaultPlugin;
  return read_flags(suite_of_plugin(plugin), tokens, flags, registry, kAllPositional);
}

void Invocation::refuse_unused_options(PluginUse use) const {
  const auto except = [&](PluginUse used) {
    Tokens names;
    for (const Flag& flag : plugin_flags(used)) names.push_back(flag.name);
    return without(plugin_flags(), names);
  };
  typed.refuse(except(PluginUse::reading_and_comparing), "this command launches no job");
  typed.refuse(except(use), use == PluginUse::reading
                                ? "this command compares nothing"
                                : "the figures are taken as they were stored ('runbench parse "
                                  "DIR' reads the logs again)");
}

}  // namespace runbench::cli
