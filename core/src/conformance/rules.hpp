// The rules of the plugin contract. Each throws an `Error` if the plugin breaks it.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "conformance/transcript.hpp"
#include "loader/loaded_plugin.hpp"
#include "runbench/suite.hpp"
#include "suite/config.hpp"

namespace runbench::conformance {

/// The plugin under test, and what its author gave to test it with.
struct Subject {
  const loader::LoadedPlugin& plugin;
  Registry& registry;
  suite::Config config;
  std::vector<SampleLog> logs;                       ///< Never empty.
  std::vector<std::filesystem::path> whole_samples;  ///< The parser reads these with `read_run`.
};

/// Why a rule could not be tried, or nothing if it was.
using Untried = std::optional<std::string>;

/// What the plugin said, if the call threw an `Error` that it meant to throw. A fault gets through.
Untried refusal_of(const std::function<void()>& call);

Untried exports_only_its_entry(const Subject& subject);

Untried describes_itself_consistently(const Subject& subject);
Untried ignores_unknown_methods(const Subject& subject);

Untried plans_the_same_twice(const Subject& subject);

Untried reads_its_logs(const Subject& subject);
Untried detects_only_its_own(const Subject& subject);
Untried parsers_share_nothing(const Subject& subject);
Untried ignores_chunk_boundaries(const Subject& subject);
Untried survives_damaged_logs(const Subject& subject);
/// Starts a parser with the settings that `runbench parse` would give it.
Transcript start_parser(const Subject& subject);

bool is_read_as_a_whole(const loader::LoadedPlugin& plugin, const std::filesystem::path& path);
void require_no_runs_in_other_paths(const Subject& subject);
Untried reads_saved_runs(const Subject& subject);
Untried survives_truncated_files(const Subject& subject);

Untried reports_any_results(const Subject& subject);
Untried declines_foreign_files(const Subject& subject);

}  // namespace runbench::conformance
