#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "conformance/rules.hpp"
#include "formats/text.hpp"
#include "loader/catalog.hpp"
#include "logs/error_rules.hpp"
#include "measure/metrics.hpp"
#include "runbench/report.hpp"
#include "suite/options.hpp"

namespace runbench::conformance {
namespace {

void check_identity(const PluginInfo& info) {
  const std::string& name = info.description.name;
  if (!info.launcher && !info.parser && info.formats.empty()) {
    throw Error("the plugin has no launcher, parser or reporter",
                "list their classes in RUNBENCH_PLUGIN");
  }
  if (!info.file.empty() && info.file.filename() != name + ".so") {
    throw Error(fmt::format("the plugin is named '{}', but its file is '{}'", name,
                            info.file.filename().string()),
                fmt::format("--plugin {0} looks for {0}.so", name));
  }
}

void check_options(const Description& description) {
  std::set<std::string> flags{"plugin", "help"};
  std::set<int> positions;
  for (const Option& option : description.options) {
    for (const std::string& flag : {formats::replaced(option.name, "_", "-"), option.alias}) {
      if (!flag.empty() && !flags.insert(flag).second)
        throw Error(fmt::format("option '{}' wants --{}, which is taken", option.name, flag));
    }
    if (option.position > 0 && !positions.insert(option.position).second)
      throw Error(fmt::format("two options have the position {}", option.position));
    if (option.trailing && option.type != OptionType::arguments)
      throw Error(fmt::format("option '{}' is trailing, but not of type arguments", option.name));
  }
  try {
    Value options;
    suite::add_defaults(description, {}, {}, options);
  } catch (const Error& error) {
    throw Error(fmt::format("a default does not fit {}", error.what()), error.hint());
  }
}

void check_metrics(const Description& description) {
  std::vector<std::string> known;
  for (const Metric& metric : description.metrics) {
    if (std::ranges::count(known, metric.name) > 0)
      throw Error(fmt::format("the plugin describes the metric '{}' twice", metric.name));
    known.push_back(metric.name);
  }
  for (std::string& name : measure::core_metric_names()) known.push_back(std::move(name));
  const auto require_known = [&](const char* user, const std::string& metric) {
    if (std::ranges::count(known, metric) > 0) return;
    throw Error(
        fmt::format("{} names the metric '{}', which the plugin does not describe", user, metric),
        formats::suggest(metric, known));
  };
  for (const Gate& gate : description.gates) require_known("a gate", gate.metric);
  for (const Ratio& ratio : description.ratios) require_known("a ratio", ratio.metric);
  require_correct_described_names(description);
}

void check_error_patterns(const Description& description) {
  for (const ErrorPattern& error : description.errors) {
    const logs::ErrorMatcher matcher({error});
    for (const SampleLine& line : ordinary_lines()) {
      if (!matcher.match_error(line.text)) continue;
      throw Error(fmt::format("the error pattern '{}' matches the ordinary line '{:.60}'",
                              error.pattern, line.text),
                  "healthy runs would fail; match more of the message");
    }
  }
}

/// A built-in format is one that is found without loading any plugin.
bool is_built_in(const std::string& format) {
  try {
    Registry empty;
    find_reporter(format, empty);
    return loader::catalog_of(empty).loaded().empty();
  } catch (const Error&) {
    return false;
  }
}

void check_formats(const Subject& subject) {
  const PluginInfo& info = subject.plugin.info();
  for (const std::string& format : info.formats) {
    if (is_built_in(format) || std::ranges::count(info.formats, format) > 1) {
      throw Error(fmt::format("the format name '{}' is taken", format),
                  "start it with the plugin's name");
    }
  }
  for (const auto* files : {&info.description.result_files, &info.description.comparison_files}) {
    for (const auto& [format, name] : *files) find_reporter(format, subject.registry);
  }
}

}  // namespace

SkipReason describes_itself_consistently(const Subject& subject) {
  check_identity(subject.plugin.info());
  check_options(subject.plugin.description());
  check_metrics(subject.plugin.description());
  check_error_patterns(subject.plugin.description());
  check_formats(subject);
  return {};
}

SkipReason ignores_unknown_methods(const Subject& subject) {
  const Value answer = subject.plugin.call("from_the_future", Value::Map{{"new_key", 1}});
  if (answer.is_null()) return {};
  throw Error("the plugin answered an unknown method with " + answer.quoted(), "answer null");
}

}  // namespace runbench::conformance
