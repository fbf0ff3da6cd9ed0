#include "invocation.hpp"

#include <algorithm>
#include <cstdint>

#include "formats/yaml.hpp"
#include "outputs.hpp"
#include "plugin_flags.hpp"

namespace runbench::cli {
namespace {

constexpr std::size_t kAllPositional = SIZE_MAX;
constexpr const char* kFiguresAreStored =
    "the figures are taken as they were stored ('runbench parse DIR' reads the logs again)";

std::string suite_file_among(const Tokens& positional) {
  const auto named_like_one = std::ranges::find_if(positional, [](const std::string& word) {
    return word.ends_with(".yaml") || word.ends_with(".yml") || word.ends_with(".json");
  });
  return named_like_one != positional.end() ? *named_like_one : positional.front();
}

Invocation read_flags(Suite suite, const Tokens& tokens, const Flags& flags, Registry& registry,
                      std::size_t kept_positional) {
  Invocation invocation{std::move(suite)};
  const Value& name = invocation.suite.document()["plugin"];
  if (!name.is_null()) invocation.plugin = &registry.load(name);
  const Description plugin =
      invocation.plugin != nullptr ? invocation.plugin->description : Description();

  // A plugin cannot replace these two flags, since they were needed to find the plugin.
  const Flags reserved{{"plugin", "NAME"}, {"help", "", "", 'h'}};
  invocation.arguments = parse_arguments(tokens, reserved + flags_of(plugin) + flags);
  Value options = take_options(plugin, invocation.arguments);
  Tokens& positional = invocation.arguments.positional;
  const auto kept = positional.end() - std::min(kept_positional, positional.size());
  add_positional(plugin, {positional.begin(), kept}, options);
  positional.erase(positional.begin(), kept);
  invocation.suite.override_with(Value::Map{{"options", options}});
  invocation.suite.override_with(overrides_from(invocation.arguments, plugin));
  check_reports(invocation.arguments, invocation.suite);
  return invocation;
}

Suite suite_of_plugin(const std::optional<std::string>& name) {
  return name ? Suite(Value::Map{{"plugin", Value(*name).at({"--plugin"})}}) : Suite();
}

}  // namespace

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
  const std::optional<std::string> plugin = skimmed.find("plugin");
  if (plugin || skimmed.positional.empty())
    return read_flags(suite_of_plugin(plugin), tokens, flags, registry, own_arguments);

  const std::string file = suite_file_among(skimmed.positional);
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
  return read_flags(suite_of_plugin(skim_arguments(tokens, flags).find("plugin")), tokens, flags,
                    registry, kAllPositional);
}

void refuse_unused_options(const Tokens& tokens, const Flags& flags, const PluginInfo* plugin,
                           PluginUse use) {
  if (plugin == nullptr) return;
  const Description& description = plugin->description;
  const Arguments given = parse_arguments(tokens, flags_of(description) + flags);
  const auto except = [&](PluginUse used) {
    Tokens names;
    for (const Flag& flag : flags_of(description, used)) names.push_back(flag.name);
    return without(flags_of(description), names);
  };
  given.refuse(except(PluginUse::reading_and_comparing), "this command launches no job");
  given.refuse(except(use),
               use == PluginUse::reading ? "this command compares nothing" : kFiguresAreStored);
}

void refuse_options_for_stored(const Tokens& tokens, const Flags& flags, const PluginInfo* plugin) {
  if (plugin == nullptr) return;
  const Flags options = flags_of(plugin->description);
  parse_arguments(tokens, options + flags).refuse(options, kFiguresAreStored);
}

}  // namespace runbench::cli
