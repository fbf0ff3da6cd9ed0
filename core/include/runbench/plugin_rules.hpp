#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runbench/api.hpp"
#include "runbench/registry.hpp"
#include "runbench/suite.hpp"

namespace runbench {

/// One rule of the plugin contract, as a check of one plugin.
struct PluginRule {
  std::string name;
  /// Throws `Error` if the plugin breaks the rule. If the rule cannot be checked, it returns why.
  std::function<std::optional<std::string>()> check;
};

/// Returns the rules for the suite's plugin. They make its launcher plan the suite, and its parser
/// read the logs, or a generated log if none is given. They start no job, and must not outlive the
/// registry.
RUNBENCH_API std::vector<PluginRule> plugin_rules(const Suite& suite,
                                                  const std::vector<std::filesystem::path>& logs,
                                                  Registry& registry);

}  // namespace runbench
