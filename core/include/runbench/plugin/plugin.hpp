#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "runbench/plugin/description.hpp"
#include "runbench/plugin/launcher.hpp"
#include "runbench/plugin/log_parser.hpp"
#include "runbench/plugin/reporter.hpp"

namespace runbench {

/// A description and any subset of the three interfaces.
struct Plugin {
  Description description;
  std::shared_ptr<Launcher> launcher;
  std::function<std::unique_ptr<LogParser>(const Value& settings)> make_parser;
  std::vector<std::shared_ptr<Reporter>> reporters;
};

namespace detail {

template <std::derived_from<Launcher> Part>
void add_part(Plugin& plugin) {
  plugin.launcher = std::make_shared<Part>();
}

template <std::derived_from<LogParser> Part>
void add_part(Plugin& plugin) {
  plugin.make_parser = []([[maybe_unused]] const Value& settings) {
    if constexpr (std::constructible_from<Part, const Value&>) {
      return std::make_unique<Part>(settings);
    } else {
      return std::make_unique<Part>();
    }
  };
}

template <std::derived_from<Reporter> Part>
void add_part(Plugin& plugin) {
  plugin.reporters.push_back(std::make_shared<Part>());
}

}  // namespace detail

/// Builds a plugin from subclasses of `Launcher`, `LogParser` and `Reporter`, in any order.
template <class... Parts>
Plugin make_plugin(Description description) {
  Plugin plugin;
  plugin.description = std::move(description);
  (detail::add_part<Parts>(plugin), ...);
  return plugin;
}

}  // namespace runbench
