#include "conformance/rules.hpp"

#include <memory>

#include "loader/catalog.hpp"
#include "loader/contract.hpp"
#include "runbench/plugin_rules.hpp"
#include "suite/options.hpp"

namespace runbench {

conformance::SkipReason conformance::refusal_of(const std::function<void()>& call) {
  try {
    call();
    return {};
  } catch (const Error& error) {
    if (loader::is_plugin_fault(error)) throw;
    return error.hint().empty() ? error.what() : error.what() + ("; " + error.hint());
  }
}

std::vector<PluginRule> plugin_rules(const Suite& suite,
                                     const std::vector<std::filesystem::path>& logs,
                                     Registry& registry) {
  using namespace conformance;
  const suite::Config config = suite::read_config(suite.document());
  const loader::LoadedPlugin& plugin = loader::catalog_of(registry).load_named_by(config.plugin);
  suite::given_options(plugin.description(), config);  // The user's mistakes come first.
  const auto subject = std::make_shared<Subject>(Subject{plugin, registry, config});
  for (const std::filesystem::path& log : logs) {
    if (is_read_as_a_whole(plugin, log)) {
      subject->whole_samples.push_back(log);
    } else {
      subject->logs.push_back(SampleLog::read(log));
    }
  }
  if (subject->logs.empty()) subject->logs = {SampleLog::synthetic(plugin.description().metrics)};

  std::vector<PluginRule> rules;
  const auto add = [&](const char* name, SkipReason (*rule)(const Subject&)) {
    rules.push_back({name, [subject, rule] { return rule(*subject); }});
  };
  const PluginInfo& info = plugin.info();
  if (!info.file.empty()) add("exports only its entry symbol", exports_only_its_entry);
  add("describes itself consistently", describes_itself_consistently);
  add("ignores calls from a later runbench", ignores_unknown_methods);
  if (info.launcher) add("plans the same twice", plans_the_same_twice);
  if (info.parser) {
    add("reads the sample logs", reads_its_logs);
    add("detects only its own format", detects_only_its_own);
    add("keeps each log's state apart", parsers_share_nothing);
    add("reads alike however a log is cut into chunks", ignores_chunk_boundaries);
    add("survives damaged logs", survives_damaged_logs);
  }
  if (!subject->whole_samples.empty()) {
    add("reads the saved runs", reads_saved_runs);
    add("survives truncated files", survives_truncated_files);
  }
  if (!info.formats.empty()) {
    add("reports on any results", reports_any_results);
    add("declines to read foreign files", declines_foreign_files);
  }
  return rules;
}

}  // namespace runbench
