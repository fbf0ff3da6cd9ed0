#include "suite/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/json.hpp"
#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "suite/placeholders.hpp"
#include "system/environment.hpp"
#include "system/secrets.hpp"

namespace runbench::suite {
namespace {

bool is_numeric(const Option& option) {
  return option.type == OptionType::integer || option.type == OptionType::number;
}

Value::List split_value(const Value& text, std::string_view separators) {
  Value::List pieces;
  for (std::string& piece : formats::split_list(text.text(), separators)) {
    pieces.push_back(Value(std::move(piece)).at(text.where()));
  }
  return pieces;
}

Value converted(OptionType type, const Value& value) {
  switch (type) {
    case OptionType::text: return value.text();
    case OptionType::integer: return value.integer();
    case OptionType::number:
      if (!std::isfinite(value.number()))
        throw Error(value.where(), "expected a number, found " + value.quoted());
      return formats::is_json_number(value.text()) ? Value::numeral(value.text())
                                                   : Value(value.number());
    case OptionType::boolean: return value.boolean();
    case OptionType::path: return formats::path_of(value).string();
    case OptionType::list: {
      Value::List items = value.is_scalar() ? split_value(value, ", ") : value.list();
      for (Value& item : items) item = Value(item.text()).at(item.where());
      return items;
    }
    case OptionType::arguments: return command_line(value);
    case OptionType::map: return value.map();
  }
  return value;
}

void check_allowed(const Option& option, const Value& value) {
  if (!option.choices.empty() && std::ranges::count(option.choices, value.text()) == 0) {
    throw Error(value.where(), "unknown value " + value.quoted(),
                formats::suggest(value.text(), option.choices));
  }
  if (option.minimum && is_numeric(option) && value.number() < *option.minimum) {
    throw Error(value.where(),
                fmt::format("expected {} or more, found {}", *option.minimum, value.quoted()));
  }
}

Value typed_option(const Option& option, const Value& value) {
  if (!option.axis) return typed(option, value);
  Value::List values = axis_values(option, value);
  for (Value& item : values) item = typed(option, item);
  return Value(std::move(values)).at(value.where());
}

bool is_given(const Option& option, const Config& config, const Value& options) {
  return options.find(option.name) != nullptr || config.matrix.find(option.name) != nullptr;
}

/// Reads the variable from the environment, unless the suite's `env` has it as plain text.
std::optional<std::string> variable_value(const std::string& name, const Config& config) {
  const Value* own = config.env.find(name);
  if (own == nullptr) return system::variable(name);
  const bool is_plain = own->is_scalar() && !own->text().empty() &&
                        own->text().find_first_of("${") == std::string::npos;
  return is_plain ? std::optional(own->text()) : std::nullopt;
}

/// Returns the option's value in the environment, with the variable as its location, or else null.
Value variable_for(const Option& option, const Config& config) {
  Value found;
  std::vector<std::string> names = option.other_variables;
  if (!option.variable.empty()) names.insert(names.begin(), option.variable);
  for (const std::string& name : names) {
    const std::optional<std::string> text = variable_value(name, config);
    if (!text) continue;
    const Value value = Value(*text).at({'$' + name});
    if (found.is_null()) found = value;
    if (typed_option(option, found) == typed_option(option, value)) continue;
    throw Error(
        fmt::format("{} is {} and ${} is {}, but both set the option '{}'", found.where().source,
                    found.quoted(), name, value.quoted(), option.name),
        "unset one of them");
  }
  return found;
}

std::string hint_for_missing(const Option& option) {
  if (option.trailing)
    return fmt::format("give it after --, or as '{}:' under 'options:'", option.name);
  const std::string flag = "--" + formats::replaced(option.name, "_", "-");
  return fmt::format("give {}{}, or '{}:' under 'options:'", flag,
                     option.variable.empty() ? "" : ", $" + option.variable, option.name);
}

}  // namespace

const Option* find_option(const Description& plugin, std::string_view name) {
  const auto found = std::ranges::find(plugin.options, name, &Option::name);
  return found == plugin.options.end() ? nullptr : &*found;
}

std::vector<std::string> option_names(const Description& plugin) {
  std::vector<std::string> names;
  for (const Option& option : plugin.options) names.push_back(option.name);
  return names;
}

Value typed(const Option& option, const Value& value) {
  try {
    Value result = converted(option.type, value).at(value.where());
    for (const Value& item : formats::as_list(result)) check_allowed(option, item);
    return result;
  } catch (const Error& error) {
    const bool could_sweep = value.is_list() && !option.axis && option.type <= OptionType::path;
    throw Error(error.where(), fmt::format("option '{}': {}", option.name, error.what()),
                could_sweep ? "to sweep it, move it under 'matrix:'" : error.hint());
  }
}

Value::List axis_values(const Option& option, const Value& values) {
  return values.is_string() ? split_value(values, option.type == OptionType::text ? "," : ", ")
                            : formats::as_list(values);
}

Value given_options(const Description& plugin, const Config& config) {
  const Value& given = config.options;
  formats::check_keys(given, option_names(plugin), plugin.name, "option");
  Value options = Value::Map();
  for (const auto& [name, value] : given.map()) {
    if (config.matrix.find(name) != nullptr) {
      throw Error(value.where(),
                  fmt::format("'{}' is both an option and an axis of the matrix", name),
                  "keep one of them");
    }
    if (!value.is_null()) options.set(name, typed_option(*find_option(plugin, name), value));
  }
  return options;
}

Value options_for_reading(const Description& plugin, const Config& config) {
  Value options = given_options(plugin, config);
  for (auto& [name, value] : options.edit_map()) {
    if (find_option(plugin, name)->axis)
      value = value.list().size() == 1 ? Value(value.list().front()) : Value();
  }
  return options;
}

void add_from_environment(const Description& plugin, const Config& config, Value& options,
                          Observer& observer) {
  for (const Option& option : plugin.options) {
    if (is_given(option, config, options)) continue;
    const Value text = variable_for(option, config);
    if (text.is_null()) continue;
    Value value = typed_option(option, text);
    if (option.type == OptionType::arguments) {  // A variable cannot hold placeholders.
      for (Value& word : value.edit_list())
        word = Value(without_placeholders(word.text())).at(word.where());
    }
    options.set(option.name, std::move(value));
    const std::string shown = system::Secrets(system::current_environment()).redacted(text.text());
    observer.note(fmt::format("{} is {}, from {}", option.name, formats::shell_quote(shown),
                              text.where().source));
  }
}

void add_defaults(const Description& plugin, const Config& config, const Value& preferred,
                  Value& options) {
  for (const Option& option : plugin.options) {
    const Value* chosen = preferred.find(option.name);
    const Value& value = chosen != nullptr ? *chosen : option.default_value;
    if (!value.is_null() && !is_given(option, config, options))
      options.set(option.name, typed_option(option, value));
  }
}

void add_trailing_arguments(const Description& plugin, const Value& arguments, Value& options) {
  const Value words = command_line(arguments);
  if (words.list().empty()) return;
  const auto taker = std::ranges::find_if(plugin.options, &Option::trailing);
  if (taker == plugin.options.end()) {
    throw Error(arguments.where(), plugin.name + " takes no arguments for the trainer, found " +
                                       words.list()[0].quoted());
  }
  Value::List& list = options.edit(taker->name).edit_list();
  list.insert(list.end(), words.list().begin(), words.list().end());
}

void check_required(const Description& plugin, const Value& options) {
  for (const Option& option : plugin.options) {
    if (option.required && options[option.name].is_null()) {
      throw Error(fmt::format("{} needs the option '{}'", plugin.name, option.name),
                  hint_for_missing(option));
    }
  }
}

}  // namespace runbench::suite
