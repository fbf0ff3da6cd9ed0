#include "plugin_flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "commands.hpp"
#include "console.hpp"
#include "formats/text.hpp"
#include "formats/text_table.hpp"
#include "formats/tree.hpp"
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

}  // namespace

Flags reader_flag() {
  return {{"plugin", "NAME",
           "Reads logs and files with this plugin instead of detecting their format."}};
}

Flags flags_of(const Description& plugin) {
  Flags flags;
  for (const Option& option : plugin.options) {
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

Flags flags_of(Description plugin, PluginUse use) {
  if (!plugin.option_uses) return flags_of(plugin);
  const OptionUses& uses = *plugin.option_uses;
  std::erase_if(plugin.options, [&](const Option& option) {
    const auto is_in = [&](const Tokens& names) {
      return std::ranges::count(names, option.name) > 0;
    };
    const bool reads = use != PluginUse::comparing && is_in(uses.reading);
    const bool compares =
        use != PluginUse::reading && (is_in(uses.comparing) || is_in(uses.only_comparing));
    return !reads && !compares;
  });
  return flags_of(plugin);
}

std::pair<std::string, std::string> split_assignment(const Arguments::Given& given) {
  const auto [name, value] = formats::split_assignment(Value(given.value).at({"--" + given.flag}));
  return {name, value.text()};
}

Value take_options(const Description& plugin, Arguments& arguments) {
  Value options = Value::Map();
  std::erase_if(arguments.flags, [&](const Arguments::Given& given) {
    return std::ranges::any_of(
        plugin.options, [&](const Option& option) { return take_option(option, given, options); });
  });
  return options;
}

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

int show_help(const std::string& usage, const Flags& flags, const PluginInfo* plugin,
              std::optional<PluginUse> use) {
  const Description description = plugin != nullptr ? plugin->description : Description();
  print(usage + describe_flags(flags) +
        describe_flags(use ? flags_of(description, *use) : flags_of(description)));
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
  out += describe_flags(flags_of(description));
  out += describe_metrics(description);
  return plugin.formats.empty()
             ? out
             : out + fmt::format("\nReport formats: {}\n", formats::join(plugin.formats, ", "));
}

}  // namespace runbench::cli
